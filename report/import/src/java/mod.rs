//! Makes the stacks of ART read like the Java or Kotlin source.

mod cautions;
mod listings;
mod mapping;
mod method_name;
mod platform;
mod positions;
mod restore;
mod retrace;
mod role;
mod signature;
mod unnamed;

use frameperf_perfdata::{BinaryKind, Recording};
use frameperf_profile::{Collector, Function, Id, Location, Profile, StackForm};
use frameperf_symbols::printable;
use rustc_hash::{FxHashMap, FxHashSet};

use self::method_name::method_name;
use self::restore::Restored;
use self::role::{Role, roles};
use crate::stacks::StackTree;

pub use self::mapping::Mapping;
pub use self::method_name::bare_method_name;
pub use self::positions::{Lack, Positions};

pub fn dex_files(recording: &Recording) -> FxHashSet<String> {
    (recording.binaries().iter())
        .filter(|binary| binary.kind == BinaryKind::Dex)
        .map(|binary| printable(&binary.path).into_owned())
        .collect()
}

/// Restores names, and gives each sampled stack its tidied forms.
/// `dex_files` are the paths of the libraries that are known to be bytecode.
pub fn tidy(profile: &mut Profile, dex_files: &FxHashSet<String>, mapping: Option<&Mapping>) {
    tidy_at(profile, dex_files, mapping, &Positions::default());
}

/// As [`tidy`], with what dex files told of the locations.
pub fn tidy_at(
    profile: &mut Profile,
    dex_files: &FxHashSet<String>,
    mapping: Option<&Mapping>,
    positions: &Positions,
) {
    unnamed::gather(profile, dex_files);
    let recorded_roles = roles(profile, dex_files);
    let restored = restore::restore(profile, &recorded_roles, mapping, positions);
    let roles = roles(profile, dex_files);
    if roles.iter().any(|role| role.is_method()) {
        platform::mark_methods(profile, |id| roles[id.index()].is_method());
    }
    if let Some(name) = &positions.listings_of {
        listings::add(name, profile, &roles, &restored);
    }
    let has = |role| roles.contains(&role);
    let has_art = roles.iter().any(|role| role.is_art());
    let has_twins = has(Role::Jit) && has(Role::Interpreted);
    if has_art || has(Role::Interpreted) || has(Role::Compiled) || mapping.is_some() {
        cautions::add(profile, &roles, &restored);
    }
    if !has_art && !has_twins && restored.outlines.is_empty() && restored.inlined.is_empty() {
        return;
    }
    let twins = has_twins.then(|| dex_twins(profile, &roles));
    respell(profile, &roles, &restored, &twins.unwrap_or_default());
}

/// For a location in a JIT-compiled method, one in its dex method, and that method.
type Twins = FxHashMap<Id<Location>, (Id<Location>, Id<Function>)>;

#[derive(Clone, Copy)]
struct Call {
    location: Id<Location>,
    function: Id<Function>,
    role: Role,
    is_inlined: bool,
    is_collectors: bool,
}

/// Rebuilds the sampled stacks with the calls that were inlined, in each of their forms.
fn respell(profile: &mut Profile, roles: &[Role], restored: &Restored, twins: &Twins) {
    let mut tree = StackTree::default();
    let mut spell = |recorded: &[Call], form: StackForm| {
        let shown = match form.shows_art {
            true => recorded,
            false => &without_art(recorded),
        };
        // `caller` is the last function that was not inlined, with the stack that led to it.
        let (mut stack, mut caller) = (None, None);
        for call in shown.iter().rev() {
            let twin = twins.get(&call.location).filter(|_| !form.jit_apart);
            let (location, function) = twin.copied().unwrap_or((call.location, call.function));
            // The interpreter hands a running method over to its compiled code, which goes on
            // from there to any other line.
            if let Some((_, before)) =
                caller.filter(|it: &(_, _)| twin.is_some() && !call.is_inlined && it.0 == function)
            {
                stack = before;
            }
            if !call.is_inlined {
                caller = Some((call.function, stack));
            }
            if stack.is_none() || !restored.outlines.contains(&call.function) {
                stack = Some(tree.child(stack, location));
            }
        }
        stack.expect("an outermost frame is kept")
    };
    let is_collectors = profile.functions.map(|it| Collector::of(it).is_some());
    let call = |location| {
        let Location {
            function,
            is_inlined,
            ..
        } = profile.locations[location];
        Call {
            location,
            function,
            role: roles[function.index()],
            is_inlined,
            is_collectors: is_collectors[function.index()],
        }
    };
    let (mut rewritten, mut forms) = (vec![None; profile.stacks.len()], FxHashMap::default());
    let stacks = profile.samples.iter().map(|sample| {
        *rewritten[sample.stack.index()].get_or_insert_with(|| {
            let locations = profile.walk(sample.stack).flat_map(|location| {
                let inlined = restored.inlined.get(&location).into_iter().flatten();
                inlined.copied().chain([location])
            });
            let calls = Vec::from_iter(locations.map(call));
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

/// Drops each run of ART's frames that touches a method which ART runs. `frames` is leaf first.
fn without_art(frames: &[Call]) -> Vec<Call> {
    let role_at = |index: usize| frames.get(index).map(|frame| frame.role);
    let mut kept = Vec::with_capacity(frames.len());
    let mut start = 0usize;
    for run in frames.chunk_by(|a, b| a.role.is_art() == b.role.is_art()) {
        let end = start + run.len();
        let neighbours = [start.checked_sub(1).and_then(role_at), role_at(end)];
        if run[0].role.is_art() && neighbours.into_iter().flatten().any(Role::is_run_by_art) {
            // The garbage collector, with all that it calls, is work of its own.
            let collector = run.iter().rposition(|it| it.is_collectors);
            let (collector, rest) = run.split_at(collector.map_or(0, |it| it + 1));
            kept.extend_from_slice(collector);
            // Some native methods are part of the runtime.
            let calls = rest.windows(2);
            let to_native = calls.filter(|call| call[1].role == Role::JniTrampoline);
            kept.extend(to_native.map(|call| call[0]));
        } else {
            kept.extend_from_slice(run);
        }
        start = end;
    }
    kept
}

/// Pairs each JIT-compiled method with the one dex method of its name.
fn dex_twins(profile: &mut Profile, roles: &[Role]) -> Twins {
    let mut by_name = FxHashMap::default();
    for (id, location) in profile.locations.iter() {
        let function = &profile.functions[location.function];
        if roles[location.function.index()] == Role::Interpreted && function.is_resolved {
            let twin = by_name.entry(function.name()).or_insert(Some(id));
            *twin = twin.filter(|&it| profile.function_at(it).library == function.library);
        }
    }
    let pairs = (profile.functions.iter())
        .filter(|(id, _)| roles[id.index()] == Role::Jit)
        .filter_map(|(id, function)| Some((id, (*by_name.get(method_name(function))?)?)));
    let pairs = FxHashMap::from_iter(pairs);
    let (mut twins, mut made) = (Twins::default(), FxHashMap::default());
    for id in (0..profile.locations.len()).map(Id::<Location>::new) {
        let compiled = profile.locations[id];
        let Some(&twin) = pairs.get(&compiled.function) else {
            continue;
        };
        // Compiled code is not at the line where some other sample met the interpreter.
        let interpreted = profile.locations[twin];
        let key = |it: &Location| (it.line.map(|it| (it.file, it.line)), it.is_inlined);
        let add = || match key(&interpreted) == key(&compiled) {
            true => twin,
            false => profile.locations.push(Location {
                function: interpreted.function,
                address: interpreted.address,
                ..compiled
            }),
        };
        let twin = *made.entry((twin, key(&compiled))).or_insert_with(add);
        twins.insert(id, (twin, interpreted.function));
    }
    twins
}
