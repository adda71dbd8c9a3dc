//! Decides which function a user means, and offers candidates rather than guess.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::{Weight, percent};
use frameperf_profile::{Function, Id, Library, Likeness, stem};
use itertools::Itertools;

/// How alike a misspelt name must be to be offered, from 0 to 1.
const LEAST_SIMILARITY: f64 = 0.6;

/// The functions of one library that show the same name, such as a constructor's variants.
#[derive(Debug, Clone)]
pub struct Candidate<'a> {
    pub name: &'a str,
    pub library: &'a Library,
    /// Its share of the selection, with its callees.
    pub percent: f64,
    pub(super) functions: Vec<Id<Function>>,
}

/// The candidates are in order of their share.
#[derive(Debug)]
pub enum NoChoice<'a> {
    Ambiguous(Vec<Candidate<'a>>),
    /// With similar names, or the same one in other libraries.
    Unknown(Vec<Candidate<'a>>),
    /// It was sampled, but not in the selection.
    NotSelected,
}

/// `library` is a path, a file name or a build-id. The samples must be of one event.
pub fn choose<'a>(
    selected: &Selected<'a>,
    name: &str,
    library: Option<&str>,
) -> Result<Candidate<'a>, NoChoice<'a>> {
    let profile = selected.profile;
    let is_allowed = |it: &Library| {
        let build_id = it.build_id.as_ref().map(ToString::to_string);
        let names = [Some(&*it.path), Some(it.file_name()), build_id.as_deref()];
        library.is_none() || names.contains(&library)
    };
    let likeness = (profile.functions)
        .map(|it| Likeness::of(name, it).filter(|_| is_allowed(&profile.libraries[it.library])));
    let Some(&best) = likeness.iter().flatten().max() else {
        let is_similar = profile.functions.map(|it| is_similar(name, it));
        return Err(NoChoice::Unknown(candidates(selected, &is_similar)));
    };
    let is_best: Vec<_> = likeness.iter().map(|&it| it == Some(best)).collect();
    let mut candidates = candidates(selected, &is_best);
    match candidates.len() {
        0 => Err(NoChoice::NotSelected),
        1 => Ok(candidates.remove(0)),
        _ => Err(NoChoice::Ambiguous(candidates)),
    }
}

fn is_similar(name: &str, function: &Function) -> bool {
    let (name, full) = (name.to_lowercase(), function.name().to_lowercase());
    let last = stem(&full).rsplit([':', '.', ' ']).next();
    let is_close = |form| strsim::normalized_damerau_levenshtein(&name, form) >= LEAST_SIMILARITY;
    let mut forms = last.into_iter().chain([stem(&full)]);
    full.contains(&name) || forms.any(|it| it.len() <= 2 * name.len() && is_close(it))
}

/// Those of the marked functions that are in a selected stack.
fn candidates<'a>(selected: &Selected<'a>, is_marked: &[bool]) -> Vec<Candidate<'a>> {
    let profile = selected.profile;
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (id, function) in (profile.functions.iter()).filter(|(id, _)| is_marked[id.index()]) {
        let group = groups.entry((function.name(), function.library));
        group.or_default().push(id);
    }
    let mut group_of = vec![None; is_marked.len()];
    for (group, functions) in groups.values().enumerate() {
        (functions.iter()).for_each(|it| group_of[it.index()] = Some(group));
    }
    // For each group: its weight, and its last stack, so that recursion counts once.
    let mut sums = vec![(0_u64, None); groups.len()];
    let stacks = super::shares::by_stack(selected);
    let total: Weight = stacks.values().copied().sum();
    for (stack, weight) in stacks {
        let functions = profile.walk(stack).map(|it| profile.locations[it].function);
        for group in functions.filter_map(|it| group_of[it.index()]) {
            let (sum, last) = &mut sums[group];
            if last.replace(stack) != Some(stack) {
                *sum = sum.saturating_add(weight.events);
            }
        }
    }
    (groups.into_iter().zip(sums))
        .filter(|(_, (_, last))| last.is_some())
        .sorted_by_key(|(_, (events, _))| Reverse(*events))
        .map(|(((name, library), functions), (events, _))| Candidate {
            name,
            library: &profile.libraries[library],
            percent: percent(events, total.events),
            functions,
        })
        .collect()
}
