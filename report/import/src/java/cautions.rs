//! Says where the names of Java methods tell less than they seem to.

use std::cmp::Reverse;

use frameperf_profile::{Function, Id, Location, Profile, Sample};
use frameperf_symbols::art::SHARED_CODE;
use frameperf_symbols::printable;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::positions::Lack;
use super::restore::Restored;
use super::role::{Role, UNKNOWN_DEX};

/// What concerns a smaller part of the samples is not worth a line.
const LEAST_SHARE: f64 = 0.01;
const NAMES_LISTED: usize = 3;
const REASONS: [(Lack, &str); 6] = [
    (
        Lack::Bytecode,
        "pass the APK that ran to --symdir, to tell them apart",
    ),
    (
        Lack::OatFile,
        "pass the folder of the odex file that ran to --symdir, to tell them apart",
    ),
    (
        Lack::Copy,
        "the recording lacks the stack maps that tell them apart, which frameperf's own recorder \
         copies on Android 11 to 16",
    ),
    (
        Lack::KnownVersion,
        "the stack maps that tell them apart are read only for Android 11 to 16",
    ),
    (
        Lack::Fit,
        "ART's stack maps, which tell them apart, fit no one method of that name",
    ),
    (
        Lack::NearStackMap,
        "ART's stack maps do not tell them apart there",
    ),
];

pub fn add(profile: &mut Profile, roles: &[Role], restored: &Restored) {
    let samples = samples_by_innermost_method(profile, roles);
    let total = work(profile).count();
    // The share of the samples at some locations, and the method that has most of them.
    let charged = |method_at: &dyn Fn(Id<Location>) -> Option<Id<Function>>| {
        let mut methods: FxHashMap<Id<Function>, u64> = FxHashMap::default();
        for (&location, count) in &samples {
            if let Some(method) = method_at(location) {
                *methods.entry(method).or_default() += count;
            }
        }
        let share = methods.values().sum::<u64>() as f64 / total as f64;
        let (method, _) = methods.into_iter().max_by_key(|it| (it.1, Reverse(it.0)))?;
        (share >= LEAST_SHARE).then(|| (format!("{:.0}% of the samples", 100.0 * share), method))
    };
    let concerned = |test: &dyn Fn(Id<Location>) -> bool| {
        charged(&|it| test(it).then(|| profile.locations[it].function))
    };
    let name = |method: Id<Function>| profile.functions[method].name();
    let role = |location: Id<Location>| roles[profile.locations[location].function.index()];
    let mut warnings = Vec::new();

    let library = |location| &profile.libraries[profile.function_at(location).library];
    if let Some((share, _)) = concerned(&|it| library(it).path == UNKNOWN_DEX) {
        warnings.push(format!(
            "{share} are in interpreted Java methods without names: the recorder ran with \
             --no-unwind, or could not read ART's list of dex files"
        ));
    }
    let is_marked = |location| profile.function_at(location).name().contains(SHARED_CODE);
    if let Some((share, method)) = concerned(&is_marked) {
        warnings.push(format!(
            "{share} are in code that several methods share, such as {}: the one that ran may \
             be another with the same body, so look at its callers",
            name(method)
        ));
    }
    if let Some((share, _)) = concerned(&|it| restored.rough.contains(&it)) {
        warnings.push(format!(
            "{share} are in methods that R8 inlined, whose shares are rough: it keeps a position \
             only where an instruction can throw"
        ));
    }
    for (lack, reason) in REASONS {
        let unplaced = |location| {
            let &(why, method) = restored.unplaced.get(&location)?;
            let usual = match role(location) {
                Role::Interpreted => Lack::Bytecode,
                _ => Lack::Copy,
            };
            (why.unwrap_or(usual) == lack).then_some(method)
        };
        if let Some((share, method)) = charged(&unplaced) {
            let hidden = &restored.may_hide[&method];
            let listed = hidden.iter().take(NAMES_LISTED).join(", ");
            let more = match hidden.len().saturating_sub(NAMES_LISTED) {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            warnings.push(format!(
                "{share} are in methods that include others which R8 inlined, as {} includes \
                 {}{more}; {reason}",
                name(method),
                printable(listed.as_bytes())
            ));
        }
    }
    profile.warnings.append(&mut warnings);
}

/// Leaves out the stacks of waits, and the samples of other events.
fn work(profile: &Profile) -> impl Iterator<Item = Sample> {
    let work = profile.events.iter().find(|it| it.1.is_work);
    (profile.samples.iter()).filter(move |it| work.is_none_or(|work| work.0 == it.event))
}

fn samples_by_innermost_method(profile: &Profile, roles: &[Role]) -> FxHashMap<Id<Location>, u64> {
    let mut innermost: Vec<Option<Id<Location>>> = Vec::with_capacity(profile.stacks.len());
    for (_, stack) in profile.stacks.iter() {
        let is_method = roles[profile.locations[stack.location].function.index()].is_method();
        let callers = || innermost[stack.parent?.index()];
        innermost.push(is_method.then_some(stack.location).or_else(callers));
    }
    let mut samples = FxHashMap::default();
    for location in work(profile).filter_map(|it| innermost[it.stack.index()]) {
        *samples.entry(location).or_default() += 1;
    }
    samples
}
