//! Gives Java locations their source names, their lines, and the calls that R8 or ART inlined.

use frameperf_profile::{Function, Id, Library, Location, Origin, Profile, SourceLine};
use frameperf_symbols::art::ALTERNATIVE;
use frameperf_symbols::printable;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mapping::{Call, Clues, Mapping, Original};
use super::method_name::{is_shared, split_marks, split_signature};
use super::positions::{Lack, Positions};
use super::retrace::{Retracer, Source};
use super::role::Role;

#[derive(Default)]
pub struct Restored {
    /// The calls inlined at a location, the innermost first.
    pub inlined: FxHashMap<Id<Location>, Vec<Id<Location>>>,
    /// The methods that R8 cut out of their callers.
    pub outlines: FxHashSet<Id<Function>>,
    /// Locations in a method that R8 inlined.
    pub rough: FxHashSet<Id<Location>>,
    /// Locations that may lie in such a method: why that is open if they are compiled, and which
    /// method gets their time.
    pub unplaced: FxHashMap<Id<Location>, (Option<Lack>, Id<Function>)>,
    /// For each of those methods, the inlined ones.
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
    let mut may_hide = FxHashMap::default();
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
                may_hide.insert(new, original.may_hide);
            }
            renamed.insert(id, (recorded, new));
        }
    }
    let mut retracer = Retracer::default();
    for id in (0..tables.profile.locations.len()).map(Id::<Location>::new) {
        let location = tables.profile.locations[id];
        let renamed = renamed.get(&location.function);
        match (positions.get(&location), renamed) {
            (Some(Ok(spans)), _) => {
                let function = &tables.profile.functions[location.function];
                let mapping = mapping.filter(|_| !foreign.contains(&function.library));
                let recorded = renamed.map_or(function.name(), |it| &it.0);
                let depth = if positions.wants_inlined {
                    spans.len()
                } else {
                    1
                };
                let mut source = retracer.source(mapping, recorded, &spans[..depth]);
                if roles[location.function.index()] == Role::Interpreted {
                    source.may_hide.clear();
                }
                if renamed.is_none() && spans[0].position.r8.is_some() && source.calls.len() == 1 {
                    continue;
                }
                tables.place(id, &source, renamed.is_some(), &mut restored);
            }
            (lack, Some(&(_, function))) => {
                // The lines in an oat file's DWARF are those of the obfuscated code.
                tables.set(id, function, None);
                if let Some(hidden) = may_hide.get(&function) {
                    let lack = lack.and_then(|it| it.as_ref().err().copied());
                    restored.unplaced.insert(id, (lack, function));
                    restored
                        .may_hide
                        .entry(function)
                        .or_insert_with(|| hidden.clone());
                }
            }
            _ => {}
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

    /// Makes a location the outermost of the calls, and adds new ones for the others.
    fn place(&mut self, id: Id<Location>, source: &Source, is_renamed: bool, to: &mut Restored) {
        let location = self.profile.locations[id];
        let library = self.profile.functions[location.function].library;
        let (mut inlined, mut innermost) = (Vec::new(), location.function);
        for (depth, call) in source.calls.iter().enumerate() {
            let line = self.line(&call.name, call.file.as_deref(), call.line);
            innermost = match depth == 0 && !is_renamed {
                true => location.function,
                false => self.function(library, &call.name),
            };
            let row = match depth {
                0 => id,
                _ => self.profile.locations.push(Location {
                    is_inlined: true,
                    ..location
                }),
            };
            self.set(row, innermost, line);
            to.outlines.extend(call.is_outline.then_some(innermost));
            inlined.extend((depth > 0).then_some(row));
        }
        inlined.reverse();
        to.inlined
            .extend((!inlined.is_empty()).then_some((id, inlined)));
        to.rough.extend(source.is_rough.then_some(id));
        if !source.may_hide.is_empty() {
            to.unplaced
                .insert(id, (Some(Lack::NearStackMap), innermost));
            let hidden = to.may_hide.entry(innermost).or_default();
            for name in &source.may_hide {
                if !hidden.contains(name) {
                    hidden.push(name.clone());
                }
            }
        }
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
