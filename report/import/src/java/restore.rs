//! Gives Java locations their source names, their lines, and the calls that R8 inlined.

use frameperf_profile::{Function, Id, Library, Location, Origin, Profile, SourceLine};
use frameperf_symbols::art::ALTERNATIVE;
use frameperf_symbols::{DexPosition, printable};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mapping::{Call, Clues, Mapping, Original};
use super::method_name::{is_shared, split_marks, split_signature};
use super::positions::Positions;
use super::role::Role;
use super::signature::Signature;

#[derive(Default)]
pub struct Restored {
    /// The calls inlined at a location, the innermost first.
    pub inlined: FxHashMap<Id<Location>, Vec<Id<Location>>>,
    /// The methods that R8 cut out of their callers.
    pub outlines: FxHashSet<Id<Function>>,
    /// Locations that have no position, in methods that R8 inlined others into.
    pub unplaced: FxHashSet<Id<Location>>,
    /// For each of their methods, those others.
    pub may_hide: FxHashMap<Id<Function>, Vec<String>>,
}

pub fn restore(
    profile: &mut Profile,
    roles: &[Role],
    mapping: Option<&Mapping>,
    positions: &Positions,
) -> Restored {
    let foreign = mapping.map(|it| foreign_libraries(profile, it, positions));
    let (foreign, is_refused) = foreign.unwrap_or_default();
    let mapping = mapping.filter(|_| !is_refused);
    if mapping.is_none() && positions.is_empty() {
        return Restored::default();
    }
    let mut tables = Tables::new(profile, positions);
    let mut restored = Restored::default();
    // The name that each function was recorded under, and what that alone stands for.
    let mut renamed: FxHashMap<Id<Function>, (String, Id<Function>)> = FxHashMap::default();
    for id in (0..roles.len())
        .filter(|&it| roles[it].is_method())
        .map(Id::<Function>::new)
    {
        let function = &tables.profile.functions[id];
        if let Some(mapping) = mapping
            && function.is_resolved
            && !foreign.contains(&function.library)
            && let Some(original) = by_name(mapping, function.name())
        {
            let recorded = function.name().to_owned();
            let new = tables.rename(id, &original.calls[0].name);
            restored.outlines.extend(original.is_outline.then_some(new));
            if !original.may_hide.is_empty() {
                restored.may_hide.insert(new, original.may_hide);
            }
            renamed.insert(id, (recorded, new));
        }
    }
    for id in (0..tables.profile.locations.len()).map(Id::<Location>::new) {
        let location = tables.profile.locations[id];
        let position = positions.get(&location);
        match (mapping.zip(renamed.get(&location.function)), position) {
            (Some((mapping, (recorded, _))), Some(position)) => {
                let Some(original) = by_position(mapping, recorded, position) else {
                    continue;
                };
                let inlined = tables.place(id, &original, mapping, position);
                let function = tables.profile.locations[id].function;
                restored
                    .outlines
                    .extend(original.is_outline.then_some(function));
                restored
                    .inlined
                    .extend((!inlined.is_empty()).then_some((id, inlined)));
            }
            (Some((_, &(_, function))), None) => {
                // The lines in an oat file's DWARF are those of the obfuscated code.
                tables.set(id, function, None);
                restored
                    .unplaced
                    .extend(restored.may_hide.contains_key(&function).then_some(id));
            }
            (None, Some(position)) if position.r8.is_none() => {
                let name = tables.profile.functions[location.function]
                    .name()
                    .to_owned();
                let line = tables.line(&name, position.source_file.as_deref(), position.line);
                tables.set(id, location.function, line);
            }
            (None, _) => {}
        }
    }
    if mapping.is_some() && renamed.is_empty() {
        let warning = "the mapping file names no class in this recording; \
                       check that it comes from the build that ran";
        profile.warnings.push(warning.to_owned());
    }
    restored
}

/// The dex files that R8 made in other builds than the mapping's, and whether the mapping must be
/// refused: compiled code does not say which build it is of, so one of the app's files must.
fn foreign_libraries(
    profile: &mut Profile,
    mapping: &Mapping,
    positions: &Positions,
) -> (FxHashSet<Id<Library>>, bool) {
    let builds = positions.iter().filter_map(|(function, position)| {
        let id = position.r8.as_ref()?.map_id.as_deref()?;
        Some((profile.functions[function].library, id))
    });
    let builds = builds.unique().sorted();
    let verdicts = builds.filter_map(|it| Some((mapping.is_of_build(it.1)?, it)));
    let (own, foreign): (Vec<_>, Vec<_>) = verdicts.partition(|it| it.0);
    let mut of_app = foreign
        .iter()
        .filter(|it| profile.libraries[it.1.0].origin == Origin::App);
    let refusal = of_app
        .next()
        .filter(|_| own.is_empty())
        .map(|&(_, (library, id))| {
            format!(
                "not using the mapping file: it is of another build than {}; pass the one that \
             begins with `# pg_map_id: {}`",
                profile.libraries[library].path,
                printable(id.as_bytes())
            )
        });
    let is_refused = refusal.is_some();
    profile.warnings.extend(refusal);
    (foreign.iter().map(|it| it.1.0).collect(), is_refused)
}

/// Keeps the marks of shared code, and restores each method in a list of them.
fn by_name(mapping: &Mapping, recorded: &str) -> Option<Original> {
    let [before, methods, after] = split_marks(recorded);
    let restore = |name| {
        let (name, signature) = split_signature(name);
        let signature = signature.as_ref();
        mapping.original(
            name,
            Clues {
                signature,
                position: None,
            },
        )
    };
    if !is_shared(recorded) {
        return restore(methods);
    }
    let (mut names, mut may_hide, mut is_known) = (Vec::new(), Vec::new(), false);
    for name in methods.split(ALTERNATIVE) {
        let mut original = restore(name).unwrap_or_default();
        is_known |= !original.calls.is_empty();
        names.push(original.calls.pop().map_or(name.to_owned(), |it| it.name));
        may_hide.append(&mut original.may_hide);
    }
    let names = names.iter().sorted().dedup().join(ALTERNATIVE);
    let name = format!("{before}{names}{after}");
    is_known.then(|| Original {
        calls: vec![Call { name, line: None }],
        is_outline: false,
        may_hide,
    })
}

fn by_position(mapping: &Mapping, recorded: &str, at: &DexPosition) -> Option<Original> {
    let signature = at.descriptor.as_deref().and_then(Signature::of_descriptor);
    let clues = Clues {
        signature: signature.as_ref(),
        // For Android 8 and later R8 leaves the line table out, and maps the dex pc itself.
        position: at.line.or(at.r8.as_ref().map(|_| at.pc)),
    };
    mapping.original(recorded, clues)
}

/// Adds to the profile's tables, with one row for each distinct value.
struct Tables<'a> {
    profile: &'a mut Profile,
    positions: &'a Positions,
    functions: FxHashMap<(Id<Library>, String), Id<Function>>,
    files: FxHashMap<String, Id<String>>,
}

impl<'a> Tables<'a> {
    fn new(profile: &'a mut Profile, positions: &'a Positions) -> Self {
        let files = profile.source_files.iter().map(|(id, it)| (it.clone(), id));
        Self {
            files: files.collect(),
            functions: FxHashMap::default(),
            profile,
            positions,
        }
    }

    /// Returns the row that stands for the new name, which may be an earlier one.
    fn rename(&mut self, id: Id<Function>, name: &str) -> Id<Function> {
        let library = self.profile.functions[id].library;
        self.profile.functions[id] = Function::new(library, name.as_bytes(), true);
        *self
            .functions
            .entry((library, name.to_owned()))
            .or_insert(id)
    }

    fn function(&mut self, library: Id<Library>, name: &str) -> Id<Function> {
        let add = || (self.profile.functions).push(Function::new(library, name.as_bytes(), true));
        *self
            .functions
            .entry((library, name.to_owned()))
            .or_insert_with(add)
    }

    fn set(&mut self, id: Id<Location>, function: Id<Function>, line: Option<SourceLine>) {
        let location = &mut self.profile.locations[id];
        (location.function, location.line, location.own_line) = (function, line, line);
    }

    /// Makes a location the outermost of the calls, and returns new ones for the others.
    fn place(
        &mut self,
        id: Id<Location>,
        original: &Original,
        mapping: &Mapping,
        position: &DexPosition,
    ) -> Vec<Id<Location>> {
        let location = self.profile.locations[id];
        let library = self.profile.functions[location.function].library;
        let mut inlined = Vec::new();
        for (index, call) in original.calls.iter().enumerate() {
            let class = call.name.rsplit_once('.').map_or("", |it| it.0);
            let is_outermost = index + 1 == original.calls.len();
            // R8 states a file only if it is not named after the outermost class.
            let usual = class.rsplit('.').next().and_then(|it| it.split('$').next());
            let usual = usual
                .filter(|_| position.r8.is_some())
                .map(|it| format!("{it}.java"));
            let in_dex = position.source_file.as_deref().filter(|_| is_outermost);
            let file = mapping.source_file(class).or(usual.as_deref()).or(in_dex);
            let line = self.line(&call.name, file, call.line);
            let function = self.function(library, &call.name);
            let row = match is_outermost {
                true => id,
                false => self.profile.locations.push(Location {
                    is_inlined: true,
                    ..location
                }),
            };
            self.set(row, function, line);
            inlined.extend((!is_outermost).then_some(row));
        }
        inlined
    }

    /// The file is taken to lie in the folder of the method's package.
    fn line(&mut self, method: &str, file: Option<&str>, line: Option<u32>) -> Option<SourceLine> {
        // Obfuscators put a plain word, such as `SourceFile`, in the place of the name.
        let file = file.filter(|it| self.positions.wants_lines && it.contains('.'))?;
        let line = line.filter(|&line| line > 0)?;
        let package = method.rsplitn(3, '.').nth(2);
        let folder = package.map_or(String::new(), |it| it.replace('.', "/") + "/");
        let path = printable((folder + file).as_bytes()).into_owned();
        let entry = self.files.entry(path);
        let file = *entry.or_insert_with_key(|path| {
            (self.profile.compiled_sources).add(path, self.positions.compiled.clone());
            self.profile.source_files.push(path.clone())
        });
        Some(SourceLine { file, line })
    }
}
