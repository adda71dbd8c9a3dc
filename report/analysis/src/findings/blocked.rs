//! Names what blocked frames waited for: another thread's work, or else the wait's own caller.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use frameperf_profile::{Function, Id, Profile, Thread, Tid, Time};

use crate::answer::{Awaited, Cause, Culprit, Other, Wait};
use crate::attribution::nanoseconds;
use crate::blame::{Blame, Hit, Standard};
use crate::statistics::Interval;

/// With the index of each one's frame.
type ByFrame = Vec<(usize, Culprit)>;

pub struct Waits<'a> {
    profile: &'a Profile,
    /// Of the work that awaited threads did during the waits, against theirs in smooth frames.
    awaited_work: Blame<'a>,
    /// The culprits that rest on a wait's measured length, and not on samples.
    measured: BTreeMap<(Id<Function>, Id<Thread>), ByFrame>,
    /// The awaited work that causes have named.
    named: BTreeSet<Id<Function>>,
}

impl<'a> Waits<'a> {
    /// `blocked` has the index and the main wait of each frame, in order.
    pub fn new(profile: &'a Profile, blocked: &[(usize, &Wait)], smooth: &[usize]) -> Self {
        let frames = Vec::from_iter(blocked.iter().map(|it| it.0));
        let hits = awaited_hits(profile, blocked, smooth);
        Self {
            profile,
            awaited_work: Blame::new(profile, hits, &frames, smooth, Standard::WholeFrames(&[])),
            measured: BTreeMap::new(),
            named: BTreeSet::new(),
        }
    }

    pub fn explain(&mut self, frame: usize, wait: Option<&Wait>) -> (Cause, Vec<Culprit>) {
        let Some(wait) = wait else {
            return (
                Cause::Blocked {
                    wait: None,
                    caller: None,
                    awaited: None,
                },
                Vec::new(),
            );
        };
        let mut culprits = self.awaited_work.of_frame(frame);
        // A thread that mostly slept or did its usual work is not slow for the little that it added.
        let extra: f64 = culprits.iter().map(|it| it.excess_ms * 1e6).sum();
        let for_a_cpu = wait.awaited().map_or(0, |it| it.runnable);
        if extra < wait.time.saturating_sub(for_a_cpu) as f64 / 3.0 {
            culprits.clear();
        }
        self.named.extend(culprits.iter().map(|it| it.function));
        let awaited = match (wait.owner.as_ref().or(wait.waker.as_ref()), &wait.meanwhile) {
            (Some(other), _) => Some((other, false)),
            // Timing alone would also point at a thread that is always at work.
            (None, Some(other)) if !culprits.is_empty() => Some((other, true)),
            _ => None,
        };
        let awaited = awaited.map(|(other, is_inferred)| Awaited {
            thread: pool_title(self.profile, other),
            work: culprits.first().map(|it| it.function),
            is_inferred,
        });
        let caller = wait.place.as_ref().and_then(|it| it.own);
        if culprits.is_empty() {
            culprits.extend(self.measure(frame, caller, wait));
        }
        let place = wait.place.as_ref().map(|_| match caller {
            Some(caller) => format!("in {}", self.profile.functions[caller].name()),
            // The system's own function for waiting would say nothing of what to change.
            None => "in system code".to_owned(),
        });
        let wait = wait
            .name
            .as_ref()
            .map(|name| format!("on {name}"))
            .or(place);
        (
            Cause::Blocked {
                wait,
                caller,
                awaited,
            },
            culprits,
        )
    }

    /// Of the frames with these indices, as far as they were explained.
    pub fn culprits_in(&self, frames: Range<usize>) -> Vec<Culprit> {
        let mut culprits = self.awaited_work.culprits_in(frames.clone());
        culprits.retain(|it| self.named.contains(&it.function));
        for (&(function, _), parts) in &self.measured {
            let parts = Vec::from_iter(
                parts
                    .iter()
                    .filter(|it| frames.contains(&it.0))
                    .map(|it| it.1),
            );
            if parts.is_empty() || culprits.iter().any(|it| it.function == function) {
                continue;
            }
            let sum = |of: fn(&Culprit) -> f64| parts.iter().map(of).sum::<f64>();
            culprits.push(Culprit {
                excess_ms: sum(|it| it.excess_ms),
                interval_ms: Interval::exactly(sum(|it| it.excess_ms)),
                ms_per_janky_frame: sum(|it| it.ms_per_janky_frame) / parts.len() as f64,
                ms_per_smooth_frame: sum(|it| it.ms_per_smooth_frame) / parts.len() as f64,
                frames: parts.len(),
                ..parts[0]
            });
        }
        culprits
    }

    fn measure(
        &mut self,
        frame: usize,
        function: Option<Id<Function>>,
        wait: &Wait,
    ) -> Option<Culprit> {
        let (thread, _) = self
            .profile
            .threads
            .iter()
            .rfind(|it| it.1.tid == wait.tid)?;
        let [length, excess] = [wait.length(), wait.time].map(|it| it as f64 / 1e6);
        let culprit = Culprit {
            function: function?,
            thread,
            excess_ms: excess,
            interval_ms: Interval::exactly(excess),
            ms_per_janky_frame: length,
            ms_per_smooth_frame: (length - excess).max(0.0),
            frames: 1,
        };
        self.measured
            .entry((culprit.function, thread))
            .or_default()
            .push((frame, culprit));
        Some(culprit)
    }
}

/// Threads whose names differ only in a last number are a pool, any of which may get a job.
fn pool(name: &str) -> &str {
    name.trim_end_matches(|it: char| it.is_ascii_digit())
}

fn pool_title(profile: &Profile, other: &Other) -> String {
    let title = other.title();
    let mut names = profile.threads.iter().map(|(_, it)| &it.name);
    match other.name.is_some() && names.any(|it| *it != title && pool(it) == pool(&title)) {
        true => format!("{}*", pool(&title)),
        false => title,
    }
}

/// The awaited threads' samples during the waits, and all of theirs during smooth frames.
fn awaited_hits(profile: &Profile, blocked: &[(usize, &Wait)], smooth: &[usize]) -> Vec<Hit> {
    let awaited = || {
        blocked
            .iter()
            .filter_map(|&(frame, wait)| Some((frame, wait, wait.awaited()?)))
    };
    let Some(states) = profile.states().filter(|_| awaited().next().is_some()) else {
        return Vec::new();
    };
    let times = nanoseconds(profile, &profile.events, &profile.samples);
    let mut pools = BTreeMap::new();
    let pool_of: Vec<_> = (profile.threads.iter())
        .map(|(id, it)| *pools.entry((it.pid, pool(&it.name))).or_insert(id))
        .collect();
    let mut hits = Vec::new();
    let mut add = |frame: usize, tid: Tid, time: Range<Time>, scale: f64| {
        hits.extend(states.samples(tid, time).iter().map(|it| Hit {
            frame,
            time: it.time,
            thread: pool_of[it.thread.index()],
            stack: it.stack,
            nanoseconds: f64::from(times[it.index as usize]) * scale,
        }));
    };
    let mut tids = Vec::new();
    for (frame, wait, other) in awaited() {
        for &tid in &other.tids {
            wait.spans
                .iter()
                .for_each(|span| add(frame, tid, span.clone(), 1.0));
        }
        tids.extend(&other.tids);
    }
    tids.sort_unstable();
    tids.dedup();
    for &index in smooth {
        let frame = &profile.timeline.frames[index];
        // Late frames are allowed what a thread does in a whole budget, however short this one was.
        let scale = (frame.budget as f64 / frame.duration().max(1) as f64).max(1.0);
        tids.iter()
            .for_each(|&tid| add(index, tid, frame.start..frame.end, scale));
    }
    hits
}
