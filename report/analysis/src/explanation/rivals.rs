//! Tells whether a thread lacked a CPU where no state says so, and who had that CPU.

use std::cell::LazyCell;

use frameperf_profile::{Span, State, Tid};
use rustc_hash::FxHashMap;

use super::account::Lane;
use super::gains::Gains;
use crate::activity::{Activities, Place, WaitKind};
use crate::path::Scope;

impl Gains<'_> {
    /// A thread that held the CPU for a small part of the time is no more the cause than the rest.
    pub(super) fn rival(&self, spans: &[Span]) -> Option<String> {
        let Activities {
            states, threads, ..
        } = self.activities;
        let mut pools = FxHashMap::default();
        for span in spans {
            for other in states.as_ref()?.on_cpu(span.cpu, span.start..span.end) {
                *pools
                    .entry(threads.title(threads.pool(other.tid)))
                    .or_default() += other.length();
            }
        }
        let total: u64 = spans.iter().map(Span::length).sum();
        let (title, _) = pools
            .into_iter()
            .filter(|it: &(_, u64)| it.1 >= total / 3)
            .max_by_key(|it| it.1)?;
        Some(title)
    }

    /// Without wake-ups, a thread that was woken and got no CPU seems to sleep on. That is taken
    /// to be so if other threads lacked a CPU too, in the wait or on the frame's path.
    pub(super) fn is_among_rivals(&self, lane: &Lane, place: &Place) -> bool {
        let spans = lane
            .ledger
            .waits
            .iter()
            .filter(|it| it.place == *place)
            .map(|it| it.span);
        let spans = Vec::from_iter(spans.filter(|it| it.waker.is_none()));
        let waited = spans.iter().map(Span::length).sum::<u64>() as f64;
        let on_path = self.account.lanes.iter().map(|it| {
            self.account
                .gain(it.ledger.runnable_time(), it.usual.runnable)
        });
        let beside = || {
            spans
                .iter()
                .filter(|it| it.length() as f64 > waited / 20.0)
                .map(|it| self.lack_beside(it))
        };
        waited > 0.0
            && (on_path.sum::<f64>() > waited / 6.0 || beside().sum::<f64>() > waited / 3.0)
    }

    /// For how long other threads of the process were runnable during a wait, or overslept.
    fn lack_beside(&self, wait: &Span) -> f64 {
        let threads = &self.activities.threads;
        let lack = |&tid: &Tid| {
            let ledger = self.activities.ledger(tid, wait.start..wait.end);
            let sleeps = ledger
                .waits
                .iter()
                .filter(|it| it.place.kind == Some(WaitKind::Sleep));
            let usual = || {
                self.usuals.of(
                    &self.account.episode.reference,
                    threads.pool(tid),
                    Scope::Whole,
                )
            };
            let rest = LazyCell::new(|| self.usual_rest(tid));
            let beyond = sleeps.filter_map(|it| {
                let usual = usual().regular_wait(&it.place)?.max((*rest)?);
                Some(it.nanoseconds - 2.0 * usual)
            });
            ledger.runnable_time() + beyond.filter(|it| *it > 0.0).sum::<f64>()
        };
        threads
            .siblings(wait.tid)
            .iter()
            .filter(|it| **it != wait.tid)
            .map(lack)
            .sum()
    }

    /// How long a thread rests for each time that it wakes in ordinary frames, if it ever does. A
    /// ledger cannot tell, since it cuts a long sleep into one for each frame.
    fn usual_rest(&self, tid: Tid) -> Option<f64> {
        let (frames, states) = (
            &self.activities.profile.timeline.frames,
            self.activities.states?,
        );
        let (mut rest, mut wake_ups) = (0, 0);
        for frame in self.account.episode.reference.iter().map(|&it| &frames[it]) {
            let spans = states.of_thread(tid, frame.start..frame.end);
            for span in spans.filter(|it| it.state == State::Blocked) {
                rest += span.length();
                wake_ups += u32::from(span.end < frame.end);
            }
        }
        (wake_ups > 0).then(|| rest as f64 / f64::from(wake_ups))
    }
}
