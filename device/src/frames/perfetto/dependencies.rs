//! Which of the scheduler's events an app depended on.
//!
//! Besides its own threads' events, these are those of a thread that it waited for, during that
//! wait and over several hops, and those of a thread that held a CPU which it was ready to use.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use frameperf_frames::{SchedEvent, SchedKind};

/// As many as a finding follows.
const MOST_HOPS: u8 = 5;

/// `served` holds other threads with the times in which they served the app's Binder calls.
pub fn select(
    events: &[SchedEvent],
    own: &BTreeSet<u32>,
    served: impl Iterator<Item = (u32, Range<u64>)>,
) -> Vec<SchedEvent> {
    let mut selection = Selection::new(events);
    let own = own.iter().map(|&tid| (tid, 0..u64::MAX, 0));
    let mut needs = VecDeque::from_iter(own.chain(served.map(|(tid, time)| (tid, time, 1))));
    while let Some((tid, time, hops)) = needs.pop_front() {
        selection.keep(tid, &time);
        for [before, event] in selection.follow(tid, &time) {
            let wait = before.time.max(time.start)..event.time;
            match event.kind() {
                SchedKind::Woken if event.waker != 0 && hops < MOST_HOPS => {
                    needs.push_back((event.waker, wait, hops + 1));
                }
                SchedKind::In if hops == 0 => {
                    let rivals = [before.cpu, event.cpu].map(|cpu| selection.holders(cpu, &wait));
                    let rivals = rivals.into_iter().flatten();
                    needs.extend(rivals.map(|(tid, at)| (tid, at..at, MOST_HOPS)));
                }
                _ => {}
            }
        }
    }
    let marked = events.iter().zip(selection.is_kept);
    marked
        .filter_map(|(event, is_kept)| is_kept.then_some(*event))
        .collect()
}

/// Events are known by their places in the list, which is in time order.
struct Selection<'a> {
    events: &'a [SchedEvent],
    by_thread: BTreeMap<u32, Vec<usize>>,
    /// The switches in and out.
    by_cpu: BTreeMap<u32, Vec<usize>>,
    is_kept: Vec<bool>,
    /// Each event is followed once, so that the work grows only with their number.
    is_followed: Vec<bool>,
}

impl<'a> Selection<'a> {
    fn new(events: &'a [SchedEvent]) -> Self {
        let (mut by_thread, mut by_cpu) = <(BTreeMap<_, Vec<_>>, BTreeMap<_, Vec<_>>)>::default();
        for (place, event) in events.iter().enumerate() {
            by_thread.entry(event.tid).or_default().push(place);
            if event.kind() != SchedKind::Woken {
                by_cpu.entry(event.cpu).or_default().push(place);
            }
        }
        Selection {
            events,
            by_thread,
            by_cpu,
            is_kept: vec![false; events.len()],
            is_followed: vec![false; events.len()],
        }
    }

    /// Keeps a thread's events from its last sleep before `time` to its first after, so that it
    /// never seems to run on where events are left out.
    fn keep(&mut self, tid: u32, time: &Range<u64>) {
        let (events, Some(places)) = (self.events, self.by_thread.get(&tid)) else {
            return;
        };
        let start = places.partition_point(|&it| events[it].time <= time.start);
        let end = places.partition_point(|&it| events[it].time < time.end);
        let mut keep_up_to_sleep = |side: &mut dyn Iterator<Item = &usize>| {
            for &place in side {
                let was_kept = std::mem::replace(&mut self.is_kept[place], true);
                if was_kept || events[place].kind() == SchedKind::Blocked {
                    break;
                }
            }
        };
        keep_up_to_sleep(&mut places[..start].iter().rev());
        keep_up_to_sleep(&mut places[end.max(start)..].iter());
        for &place in &places[start..end.max(start)] {
            self.is_kept[place] = true;
        }
    }

    /// A thread's events in `time` that were not yet followed, each after the event before it.
    fn follow(&mut self, tid: u32, time: &Range<u64>) -> Vec<[SchedEvent; 2]> {
        let (events, places) = (self.events, self.by_thread.get(&tid));
        let places = places.map_or(&[][..], Vec::as_slice);
        let start = places.partition_point(|&it| events[it].time <= time.start);
        let pairs = places[start.saturating_sub(1)..].windows(2);
        pairs
            .take_while(|pair| events[pair[1]].time <= time.end)
            .filter(|pair| !std::mem::replace(&mut self.is_followed[pair[1]], true))
            .map(|pair| [events[pair[0]], events[pair[1]]])
            .collect()
    }

    /// The threads that ran on a CPU in `time`, each with a moment at which it did.
    fn holders(&self, cpu: u32, time: &Range<u64>) -> Vec<(u32, u64)> {
        let places = self.by_cpu.get(&cpu).map_or(&[][..], Vec::as_slice);
        let start = places.partition_point(|&it| self.events[it].time <= time.start);
        let switches = places[start.saturating_sub(1)..].iter();
        (switches.map(|&it| self.events[it]))
            .take_while(|event| event.time < time.end)
            .filter(|event| event.kind() == SchedKind::In)
            .map(|event| (event.tid, event.time))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use SchedKind::{Blocked, In, Woken};

    use super::*;

    #[test]
    fn keeps_wakers_and_rivals_only_while_they_mattered() {
        let (app, server, disk, rival, stranger) = (1, 2, 3, 4, 5);
        // Each has its time, thread, CPU, kind and waker, and whether it mattered.
        let events = [
            (1, server, 1, In, 0, false),
            (2, server, 1, Blocked, 0, true),
            (10, app, 0, In, 0, true),
            (11, stranger, 2, In, 0, false),
            (20, app, 0, Blocked, 0, true),
            (21, disk, 1, In, 0, true),
            (22, rival, 0, In, 0, true),
            (23, server, 1, Woken, disk, true),
            (24, disk, 1, Blocked, 0, true),
            (24, server, 1, In, 0, true),
            (30, app, 0, Woken, server, true),
            (31, server, 1, Blocked, 0, true),
            (40, rival, 0, Blocked, 0, true),
            (40, app, 0, In, 0, true),
            (50, server, 1, Woken, stranger, false),
            (51, server, 1, In, 0, false),
            (52, rival, 3, In, 0, false),
            (60, stranger, 2, Blocked, 0, false),
        ];
        let event = |(time, tid, cpu, kind, waker, _): (_, _, _, SchedKind, _, bool)| SchedEvent {
            time,
            tid,
            cpu,
            kind: kind.into(),
            waker,
        };
        let expected = Vec::from_iter(events.into_iter().filter(|it| it.5).map(event));
        let kept = select(&events.map(event), &[app].into(), std::iter::empty());
        assert_eq!(kept, expected);
    }
}
