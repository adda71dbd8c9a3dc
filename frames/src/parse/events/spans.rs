//! Pairs the begins and ends of the spans that belong to a process and to no thread.

use rustc_hash::FxHashMap;

use super::names::{Name, Names};
use super::sections::Edge;
use crate::capture::{Closed, Slice};

/// What an end has in common with its begin, within a process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    /// atrace's. Android may begin such a span again while it is open, and ends it once.
    Cookie(Name, i64),
    /// A track of track events, on which spans nest.
    Track(u64),
}

pub struct SpanMark {
    pub time: u64,
    pub pid: u32,
    pub lane: Lane,
    pub edge: Edge,
}

/// What is open at `end` lasts until then.
pub fn pair(marks: Vec<SpanMark>, names: &Names, end: u64) -> Vec<Slice> {
    let mut slices = Vec::new();
    let mut lanes = FxHashMap::<(u32, Lane), Vec<usize>>::default();
    for mark in marks {
        let slice = |name, end: u64, closed: Closed| Slice {
            pid: mark.pid,
            tid: 0,
            name: names[name].to_owned(),
            start: mark.time,
            end: end.max(mark.time),
            closed: closed.into(),
        };
        let key = (mark.pid, mark.lane);
        match mark.edge {
            Edge::Instant(name) => slices.push(slice(name, mark.time, Closed::ByEnd)),
            Edge::Begin(name) => {
                let open = lanes.entry(key).or_default();
                if open.is_empty() || matches!(mark.lane, Lane::Track(_)) {
                    open.push(slices.len());
                    slices.push(slice(name, end, Closed::Never));
                }
            }
            Edge::End => {
                let Some(mut open) = lanes.remove(&key) else {
                    continue;
                };
                if let Some(slice) = open.pop().map(|index| &mut slices[index]) {
                    slice.end = mark.time.max(slice.start);
                    slice.set_closed(Closed::ByEnd);
                }
                if !open.is_empty() {
                    lanes.insert(key, open);
                }
            }
        }
    }
    slices
}
