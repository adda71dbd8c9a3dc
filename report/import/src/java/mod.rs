//! Makes the stacks of ART read like the Java or Kotlin source.

mod mapping;
mod method_name;
mod platform;

use frameperf_perfdata::{BinaryKind, Recording};
use frameperf_profile::{Function, Id, Library, Location, Origin, Profile, StackForm};
use frameperf_symbols::printable;
use rustc_hash::{FxHashMap, FxHashSet};

use self::method_name::method_name;
use crate::stacks::StackTree;

pub use self::mapping::Mapping;

/// What a function is to ART.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Interpreted,
    Jit,
    /// A method compiled ahead of time.
    Compiled,
    Runtime,
    /// Calls a native method.
    JniTrampoline,
    Native,
}

impl Role {
    fn of_library(library: &Library, dex_files: &FxHashSet<String>) -> Self {
        let ends_with_any = |ends: &[&str]| ends.iter().any(|end| library.path.ends_with(end));
        if library.origin == Origin::Jit {
            Self::Jit
        } else if dex_files.contains(&library.path) || ends_with_any(&[".vdex", ".jar"]) {
            Self::Interpreted
        } else if ends_with_any(&[".oat", ".odex", ".dex"]) {
            Self::Compiled
        } else if ends_with_any(&["/libart.so", "/libartd.so"]) {
            Self::Runtime
        } else {
            Self::Native
        }
    }

    fn is_method(self) -> bool {
        matches!(self, Self::Interpreted | Self::Jit | Self::Compiled)
    }

    fn is_run_by_art(self) -> bool {
        matches!(self, Self::Interpreted | Self::Jit)
    }

    fn is_art(self) -> bool {
        matches!(self, Self::Runtime | Self::JniTrampoline)
    }
}

pub fn dex_files(recording: &Recording) -> FxHashSet<String> {
    (recording.binaries().iter())
        .filter(|binary| binary.kind == BinaryKind::Dex)
        .map(|binary| printable(&binary.path).into_owned())
        .collect()
}

/// Restores names, and gives each sampled stack its tidied forms.
/// `dex_files` are the paths of the libraries that are known to be bytecode.
pub fn tidy(profile: &mut Profile, dex_files: &FxHashSet<String>, mapping: Option<&Mapping>) {
    let roles = roles(profile, dex_files);
    let outlines = mapping.map(|mapping| restore_names(profile, &roles, mapping));
    let outlines = outlines.unwrap_or_default();
    if roles.contains(&Role::Jit) {
        platform::mark_methods(profile, |id| roles[id.index()].is_method());
    }
    let has = |role| roles.contains(&role);
    let has_art = roles.iter().any(|role| role.is_art());
    let has_twins = has(Role::Jit) && has(Role::Interpreted);
    if !has_art && !has_twins && outlines.is_empty() {
        return;
    }
    let twins = has_twins.then(|| dex_twins(profile, &roles));
    let twins = twins.unwrap_or_default();

    let mut tree = StackTree::default();
    let mut spell = |recorded: &[Call], form: StackForm| {
        let shown = match form.shows_art {
            true => recorded,
            false => &without_art(recorded),
        };
        let (mut stack, mut caller) = (None, None);
        for call in shown.iter().rev() {
            let twin = twins.get(&call.function).filter(|_| !form.jit_apart);
            let (location, function) = twin.copied().unwrap_or((call.location, call.function));
            // The interpreter hands a running method over to its compiled code.
            let is_handover = twin.is_some() && caller == Some(function);
            let is_outline = stack.is_some() && outlines.contains(&call.function);
            if !is_handover && !is_outline {
                stack = Some(tree.child(stack, location));
            }
            caller = Some(call.function);
        }
        stack.expect("an outermost frame is kept")
    };
    let (mut rewritten, mut forms) = (vec![None; profile.stacks.len()], FxHashMap::default());
    let stacks = profile.samples.iter().map(|sample| {
        *rewritten[sample.stack.index()].get_or_insert_with(|| {
            let calls = Vec::from_iter(profile.walk(sample.stack).map(|location| {
                let function = profile.locations[location].function;
                Call {
                    location,
                    function,
                    role: roles[function.index()],
                }
            }));
            let stack = spell(&calls, StackForm::AS_RECORDED);
            if calls
                .iter()
                .any(|it| it.role.is_art() || it.role == Role::Jit)
            {
                forms.insert(stack, StackForm::TIDIED.map(|form| spell(&calls, form)));
            }
            stack
        })
    });
    let stacks = stacks.collect();
    profile.samples.set_stacks(stacks);
    (profile.stacks, profile.stack_forms) = (tree.finish(), forms);
}

#[derive(Clone, Copy)]
struct Call {
    location: Id<Location>,
    function: Id<Function>,
    role: Role,
}

/// The role of each function, at its id's index.
fn roles(profile: &Profile, dex_files: &FxHashSet<String>) -> Vec<Role> {
    let libraries = profile.libraries.map(|it| Role::of_library(it, dex_files));
    profile
        .functions
        .map(|function| match libraries[function.library.index()] {
            Role::Interpreted => Role::Interpreted,
            _ if function.raw_name().ends_with(b"jni_trampoline") => Role::JniTrampoline,
            role => role,
        })
}

/// Drops each run of ART's frames that touches a method which ART runs. `frames` is leaf first.
fn without_art(frames: &[Call]) -> Vec<Call> {
    let role_at = |index: usize| frames.get(index).map(|frame| frame.role);
    let mut kept = Vec::with_capacity(frames.len());
    let mut start = 0usize;
    for run in frames.chunk_by(|a, b| a.role.is_art() == b.role.is_art()) {
        let end = start + run.len();
        let neighbours = [start.checked_sub(1).and_then(role_at), role_at(end)];
        if run[0].role.is_art() && neighbours.into_iter().flatten().any(Role::is_run_by_art) {
            // Some native methods are part of the runtime.
            let calls = run.windows(2);
            let to_native = calls.filter(|call| call[1].role == Role::JniTrampoline);
            kept.extend(to_native.map(|call| call[0]));
        } else {
            kept.extend_from_slice(run);
        }
        start = end;
    }
    kept
}

/// For each JIT-compiled method, a location in the one dex method of its name, and that method.
fn dex_twins(
    profile: &Profile,
    roles: &[Role],
) -> FxHashMap<Id<Function>, (Id<Location>, Id<Function>)> {
    let mut by_name = FxHashMap::default();
    for (id, location) in profile.locations.iter() {
        let function = &profile.functions[location.function];
        if roles[location.function.index()] == Role::Interpreted && function.is_resolved {
            let twin = by_name.entry(function.name()).or_insert(Some(id));
            *twin = twin.filter(|&it| profile.function_at(it).library == function.library);
        }
    }
    (profile.functions.iter())
        .filter(|(id, _)| roles[id.index()] == Role::Jit)
        .filter_map(|(id, function)| Some((id, (*by_name.get(method_name(function))?)?)))
        .map(|(id, twin)| (id, (twin, profile.locations[twin].function)))
        .collect()
}

/// Renames the methods that the mapping knows, and returns those that R8 cut out of their callers.
fn restore_names(
    profile: &mut Profile,
    roles: &[Role],
    mapping: &Mapping,
) -> FxHashSet<Id<Function>> {
    let mut outlines = FxHashSet::default();
    let mut is_used = false;
    for (index, _) in roles.iter().enumerate().filter(|(_, it)| it.is_method()) {
        let id = Id::new(index);
        let function = &mut profile.functions[id];
        if function.is_resolved
            && let Some(original) = mapping.original(method_name(function))
        {
            *function = Function::new(function.library, original.name.as_bytes(), true);
            outlines.extend(original.is_outline.then_some(id));
            is_used = true;
        }
    }
    if !is_used {
        let warning = "the mapping file names no class in this recording; \
                       check that it comes from the build that ran";
        profile.warnings.push(warning.to_owned());
    }
    outlines
}
