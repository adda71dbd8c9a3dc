//! Makes the stacks of ART read like the Java or Kotlin source.

mod mapping;

use frameperf_perfdata::{BinaryKind, Recording};
use frameperf_symbols::printable;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::mapping::Mapping;
use super::LoadOptions;
use super::stacks::StackTree;
use crate::profile::{Function, Id, Library, Location, Origin, Profile};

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

pub fn tidy(
    profile: &mut Profile,
    recording: &Recording,
    mapping: Option<&Mapping>,
    options: &LoadOptions,
) {
    let roles = roles(profile, recording);
    let outlines = mapping.map(|mapping| restore_names(profile, &roles, mapping));
    let outlines = outlines.unwrap_or_default();
    let has = |role| roles.contains(&role);
    let hides_art = options.hide_art_frames && roles.iter().any(|role| role.is_art());
    let merges_jit = options.merge_jit_frames && has(Role::Jit) && has(Role::Interpreted);
    if !hides_art && !merges_jit && outlines.is_empty() {
        return;
    }
    let twins = merges_jit.then(|| dex_twins(profile, &roles));
    let twins = twins.unwrap_or_default();

    let mut tree = StackTree::default();
    let mut rewritten = vec![None; profile.stacks.len()];
    let mut frames = Vec::new();
    for index in 0..profile.samples.len() {
        let sample = profile.samples.get(index);
        let stack = rewritten[sample.stack.index()].get_or_insert_with(|| {
            frames.clear();
            frames.extend(profile.walk(sample.stack).map(|location| {
                let function = profile.locations[location].function;
                Frame {
                    location,
                    function,
                    role: roles[function.index()],
                }
            }));
            if hides_art {
                hide_art_frames(&mut frames);
            }
            let (mut stack, mut caller) = (None, None);
            for frame in frames.iter().rev() {
                let twin = twins.get(&frame.function).copied();
                let location = twin.unwrap_or(frame.location);
                let function = profile.locations[location].function;
                // The interpreter hands a running method over to its compiled code.
                let is_handover = twin.is_some() && caller == Some(function);
                let is_outline = stack.is_some() && outlines.contains(&frame.function);
                if !is_handover && !is_outline {
                    stack = Some(tree.child(stack, location));
                }
                caller = Some(frame.function);
            }
            stack.expect("an outermost frame is kept")
        });
        profile
            .samples
            .set_stack(index, *stack, sample.completeness);
    }
    profile.stacks = tree.finish();
}

#[derive(Clone, Copy)]
struct Frame {
    location: Id<Location>,
    function: Id<Function>,
    role: Role,
}

/// The role of each function, at its id's index.
fn roles(profile: &Profile, recording: &Recording) -> Vec<Role> {
    let dex_files = (recording.binaries().iter())
        .filter(|binary| binary.kind == BinaryKind::Dex)
        .map(|binary| printable(&binary.path).into_owned())
        .collect();
    let libraries = profile.libraries.map(|it| Role::of_library(it, &dex_files));
    profile
        .functions
        .map(|function| match libraries[function.library.index()] {
            Role::Interpreted => Role::Interpreted,
            _ if function.raw_name().ends_with(b"jni_trampoline") => Role::JniTrampoline,
            role => role,
        })
}

/// Drops each run of ART's frames that touches a method which ART runs. `frames` is leaf first.
fn hide_art_frames(frames: &mut Vec<Frame>) {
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
    *frames = kept;
}

/// For each JIT-compiled method, a location in the one dex method of the same name.
fn dex_twins(profile: &Profile, roles: &[Role]) -> FxHashMap<Id<Function>, Id<Location>> {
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

/// `pkg.Class.method`, also where an old ART wrote `void pkg.Class.method(int)`.
fn method_name(function: &Function) -> &str {
    match function.name().split_once('(') {
        Some((head, _)) => head.rsplit(' ').next().unwrap_or(head),
        None => function.name(),
    }
}
