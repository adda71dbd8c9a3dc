//! Finds the stacks of the brief waits that a burst of I/O, or of polling, consists of.
//!
//! Without privileges only a few of them have their stack read. The others take it from those, or
//! from a sample in the same call, as far as the thread was seen nowhere else in between.

use frameperf_profile::{Id, Span, Stack, State};

use super::code::WaitKind;
use super::sources::Activities;

/// A longer wait has its own stack, and a longer turn on the CPU is no part of a burst.
const LONG: u64 = 8_000_000;
/// A longer sleep is no poll.
const BRIEF: u64 = 2_000_000;
/// Fewer waits without a stack are no burst.
const FEWEST: usize = 3;

impl Activities<'_> {
    /// For each of one thread's spans, in order.
    pub(super) fn wait_stacks(&self, spans: &[Span]) -> Vec<Option<Id<Stack>>> {
        let bare = spans
            .iter()
            .filter(|it| it.state == State::Blocked && it.stack.is_none());
        if bare.count() < FEWEST {
            return spans.iter().map(|it| it.stack).collect();
        }
        let earlier = self.last_seen(spans.iter());
        let later = self.last_seen(spans.iter().rev()).into_iter().rev();
        let stacks = spans.iter().zip(earlier).zip(later);
        stacks
            .map(|((span, earlier), later)| span.stack.or(earlier).or(later))
            .collect()
    }

    /// For each span, the stack of the burst that reaches it.
    fn last_seen<'s>(&self, spans: impl Iterator<Item = &'s Span>) -> Vec<Option<Id<Stack>>> {
        let is = |kind, &stack: &Id<Stack>| self.code.wait_kind(stack) == kind;
        let mut known = None;
        let follow = |span: &Span| {
            match span.state {
                State::Runnable => {}
                State::Blocked if span.stack.is_some() => {
                    let is_poll = |it: &_| is(WaitKind::Sleep, it) && span.length() < BRIEF;
                    known = span
                        .stack
                        .filter(|it| is(WaitKind::Transfer, it) || is_poll(it));
                }
                State::Blocked if span.length() >= BRIEF => {
                    known = known.filter(|it| is(WaitKind::Transfer, it) && span.length() < LONG);
                }
                State::Blocked => {}
                State::Running if span.length() >= LONG => known = None,
                State::Running => {
                    for sample in self.samples(span.tid, span.start..span.end) {
                        let calls = self.code.calls(sample.stack);
                        let stays =
                            |&it: &Id<Stack>| calls.functions.contains(&self.code.calls(it).place);
                        known = known
                            .filter(stays)
                            .or(Some(sample.stack).filter(|it| is(WaitKind::Transfer, it)));
                    }
                }
            }
            known
        };
        spans.map(follow).collect()
    }
}
