//! Finds the stacks of the brief waits that a burst of I/O, or of polling, consists of.
//!
//! Without privileges only a few of them have their stack read. The others take it from those, or
//! from a sample in the same call, as far as the thread was seen nowhere else in between.

use frameperf_profile::{Id, Span, Stack, State};

use super::code::WaitKind;
use super::sources::Activities;

/// A longer wait has its own stack, and a longer turn on the CPU is no part of a burst.
const LONG: u64 = 12_000_000;
/// A longer wait at a burst's end may be another, so it must lie between two that agree.
const BRIEF: u64 = 2_000_000;

impl Activities<'_> {
    /// For each of one thread's spans, in order.
    pub(super) fn wait_stacks(&self, spans: &[Span]) -> Vec<Option<Id<Stack>>> {
        let is_bare = |it: &&Span| it.state == State::Blocked && it.stack.is_none();
        if spans.iter().filter(is_bare).count() < 2 {
            return spans.iter().map(|it| it.stack).collect();
        }
        let earlier = self.last_seen(spans.iter());
        let later = self.last_seen(spans.iter().rev()).into_iter().rev();
        let place = |stack: Option<Id<Stack>>| Some(self.code.calls(stack?).place);
        let stack = |(span, (earlier, later)): (&Span, (Option<_>, _))| {
            let is_inside = span.length() < BRIEF || place(earlier) == place(later);
            span.stack.or(earlier.or(later).filter(|_| is_inside))
        };
        spans
            .iter()
            .zip(earlier.into_iter().zip(later))
            .map(stack)
            .collect()
    }

    /// For each span, the stack of the burst that reaches it.
    fn last_seen<'s>(&self, spans: impl Iterator<Item = &'s Span>) -> Vec<Option<Id<Stack>>> {
        let is_transfer = |&stack: &Id<Stack>| self.code.wait_kind(stack) == WaitKind::Transfer;
        let is_sleep = |&stack: &Id<Stack>| self.code.wait_kind(stack) == WaitKind::Sleep;
        let mut known = None;
        let follow = |span: &Span| {
            match span.state {
                State::Runnable => {}
                State::Blocked if span.stack.is_some() => {
                    known = span
                        .stack
                        .filter(|it| is_transfer(it) || is_sleep(it) && span.length() < BRIEF);
                }
                _ if span.length() >= LONG => known = None,
                State::Blocked => {}
                State::Running => {
                    for sample in self.samples(span.tid, span.start..span.end) {
                        let calls = self.code.calls(sample.stack);
                        let stays =
                            |&it: &Id<Stack>| calls.functions.contains(&self.code.calls(it).place);
                        known = known
                            .filter(stays)
                            .or(Some(sample.stack).filter(is_transfer));
                    }
                }
            }
            known
        };
        spans.map(follow).collect()
    }
}
