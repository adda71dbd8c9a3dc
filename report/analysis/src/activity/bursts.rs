//! Finds the stacks of the brief waits that a burst of I/O, or of polling, consists of.
//!
//! Without privileges only a few of them have their stack read. The others take it from those, or
//! from a sample in the same call, as far as the thread was seen nowhere else in between.

use frameperf_profile::{Id, Span, Stack, State};

use super::code::WaitKind;
use super::sources::Activities;

/// A longer wait has its own stack, and a longer turn on the CPU is no part of a burst.
const BRIEF: u64 = 4_000_000;

impl Activities<'_> {
    /// For each of one thread's spans, in order.
    pub(super) fn wait_stacks(&self, spans: &[Span]) -> Vec<Option<Id<Stack>>> {
        let mut stacks = Vec::from_iter(spans.iter().map(|it| it.stack));
        let is_bare = |it: &&Span| it.state == State::Blocked && it.stack.is_none();
        if spans.iter().filter(is_bare).count() >= 2 {
            self.spread(spans, &mut stacks, 0..spans.len());
            self.spread(spans, &mut stacks, (0..spans.len()).rev());
        }
        stacks
    }

    fn spread(
        &self,
        spans: &[Span],
        stacks: &mut [Option<Id<Stack>>],
        order: impl Iterator<Item = usize>,
    ) {
        let is_transfer = |&stack: &Id<Stack>| self.code.wait_kind(stack) == WaitKind::Transfer;
        let is_sleep = |&stack: &Id<Stack>| self.code.wait_kind(stack) == WaitKind::Sleep;
        let mut known = None;
        for at in order {
            let span = spans[at];
            match span.state {
                State::Runnable => {}
                State::Blocked if span.stack.is_some() => {
                    known = span
                        .stack
                        .filter(|it| is_transfer(it) || is_sleep(it) && span.length() < BRIEF / 2);
                }
                _ if span.length() >= BRIEF => known = None,
                State::Blocked => stacks[at] = stacks[at].or(known),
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
        }
    }
}
