//! Turns places in bytecode into the calls of the source.
//!
//! A place in compiled code is often known only to be one of several instructions. It then gets
//! the calls that all of those have in common, and a line only if they agree on it.

use frameperf_symbols::printable;
use frameperf_symbols::stack_maps::{DexPlace, DexSpan};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::mapping::{Clues, Mapping, Original};
use super::method_name::split_signature;
use super::signature::Signature;

pub struct SourceCall {
    pub name: String,
    /// Without a folder.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub is_outline: bool,
}

#[derive(Default)]
pub struct Source {
    /// The outermost first. There is at least one.
    pub calls: Vec<SourceCall>,
    /// Whether R8 inlined one of them.
    pub is_rough: bool,
    /// The methods inlined into the last that the place may lie in.
    pub may_hide: Vec<String>,
}

/// Remembers what the mapping said, by a method's name and descriptor and then by position.
#[derive(Default)]
pub struct Retracer(FxHashMap<(String, Option<String>), Answers>);

type Answers = FxHashMap<Option<u32>, Option<Original>>;

impl Retracer {
    /// `recorded` names the method of the first span.
    pub fn source(
        &mut self,
        mapping: Option<&Mapping>,
        recorded: &str,
        spans: &[DexSpan],
    ) -> Source {
        let mut source = Source::default();
        for (depth, span) in spans.iter().enumerate() {
            let name = match depth {
                0 => split_signature(recorded).0.into(),
                _ => printable(&span.method),
            };
            let mapped = mapping.and_then(|it| self.add_mapped(it, &name, span, &mut source));
            if mapped.is_none() {
                let lines = span
                    .stretches
                    .iter()
                    .map(|it| it.iter().map(|it| it.1).all_equal_value());
                let line = lines.flatten().flatten().all_equal_value().ok();
                source.calls.push(SourceCall {
                    name: name.into_owned(),
                    file: span.position.source_file.clone(),
                    line: line.filter(|_| span.position.r8.is_none()),
                    is_outline: false,
                });
            }
        }
        source
    }

    /// `None` if the mapping does not list the method's class.
    fn add_mapped(
        &mut self,
        mapping: &Mapping,
        name: &str,
        span: &DexSpan,
        source: &mut Source,
    ) -> Option<()> {
        let at = &span.position;
        let signature = at.descriptor.as_deref().and_then(Signature::of_descriptor);
        // For Android 8 and later R8 leaves the line table out, and maps the dex pc itself.
        let position = |&(pc, line): &DexPlace| line.or(at.r8.as_ref().map(|_| pc));
        let answers = (self.0.entry((name.to_owned(), at.descriptor.clone()))).or_default();
        for position in span.stretches.iter().flatten().map(position).chain([None]) {
            let signature = signature.as_ref();
            let clues = Clues {
                signature,
                position,
            };
            (answers.entry(position)).or_insert_with(|| mapping.original(name, clues));
        }
        let anywhere = answers[&None].as_ref()?;
        let stretches = span.stretches.iter().map(|places| {
            Vec::from_iter(
                places
                    .iter()
                    .filter_map(|it| answers[&position(it)].as_ref()),
            )
        });
        // Where R8 has merged several methods into one, a stretch may have nothing in common.
        let all = most_telling(stretches.collect()).unwrap_or(vec![anywhere]);
        let shared = shared_calls(&all);
        source.is_rough |= shared.len() > 1;
        let deeper = all.iter().flat_map(|it| {
            let inlined = it.calls.iter().rev().skip(shared.len());
            inlined.map(|it| &it.name).chain(&it.may_hide)
        });
        source.may_hide = deeper.unique().cloned().collect();
        for (depth, (name, line)) in shared.into_iter().enumerate() {
            let class = name.rsplit_once('.').map_or("", |it| it.0);
            // R8 states a file only if it is not named after the outermost class.
            let usual = class.rsplit('.').next().and_then(|it| it.split('$').next());
            let usual = (usual.filter(|_| at.r8.is_some())).map(|it| format!("{it}.java"));
            let in_dex = at.source_file.clone().filter(|_| depth == 0);
            source.calls.push(SourceCall {
                name: name.to_owned(),
                file: mapping
                    .source_file(class)
                    .map(str::to_owned)
                    .or(usual)
                    .or(in_dex),
                line,
                is_outline: depth == 0 && all[0].is_outline,
            });
        }
        Some(())
    }
}

/// The stretch whose places have the most calls in common, joined with any that contradicts it.
fn most_telling(stretches: Vec<Vec<&Original>>) -> Option<Vec<&Original>> {
    let depth = |all: &Vec<&Original>| shared_calls(all).len();
    let deepest = stretches.into_iter().max_set_by_key(depth);
    let shortest = deepest.iter().min_by_key(|it| it.len())?;
    let joined = deepest.concat();
    let best = if depth(&joined) < depth(shortest) {
        &joined
    } else {
        shortest
    };
    (depth(best) > 0).then(|| best.clone())
}

/// The outermost first, each with the line that all agree on.
fn shared_calls<'a>(all: &[&'a Original]) -> Vec<(&'a str, Option<u32>)> {
    let calls = all.first().into_iter().flat_map(|it| it.calls.iter().rev());
    let mut shared = Vec::from_iter(calls.map(|it| (it.name.as_str(), it.line)));
    for other in all.iter().skip(1) {
        let mut calls = other.calls.iter().rev();
        let mut is_shared = true;
        shared.retain_mut(|(name, line)| {
            let call = calls.next().filter(|it| it.name == *name);
            is_shared &= call.is_some();
            *line = line.filter(|_| call.is_some_and(|it| it.line == *line));
            is_shared
        });
    }
    shared
}
