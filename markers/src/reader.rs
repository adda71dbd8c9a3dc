//! Follows a buffer that its app may fill with anything, at any time. It does no I/O.

use std::collections::HashMap;
use std::sync::Arc;

use crate::layout::{self, Buffer, EVENT_COUNT, Slot};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub time: u64,
    pub tid: u32,
    pub mark: Mark,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    FrameBegin {
        budget: u64,
    },
    FrameEnd,
    SectionBegin(Arc<str>),
    SectionEnd,
    /// With the index of a timed function.
    CallBegin(usize),
    CallEnd(usize),
    Present {
        surface: u64,
    },
    /// So many events of any thread are missing here: overwritten, damaged or never written.
    Lost(u64),
}

/// An app writes on while it is read, and a reader can be held up for long.
const MOST_AHEAD_NS: u64 = 60_000_000_000;

pub struct Reader {
    next: u64,
    /// Events that were begun, but not written yet when we passed.
    awaited: Vec<u64>,
    names: HashMap<u64, Arc<str>>,
    since: u64,
    /// The time of the newest event.
    latest: u64,
}

impl Reader {
    /// Reads what happens from the time `since`. `None` if this is no buffer, or not yet one.
    pub fn new(buffer: Buffer, since: u64) -> Option<Reader> {
        (buffer.word(0) == layout::MAGIC).then(|| Reader {
            next: match buffer.word(layout::CREATED) >= since {
                true => 0,
                false => buffer.word(layout::HEAD),
            },
            awaited: Vec::new(),
            names: HashMap::new(),
            since,
            latest: since,
        })
    }

    /// Adds the new events to `events`, each thread's in order: at most a ring's worth, and losses.
    pub fn read(&mut self, buffer: Buffer, now: u64, events: &mut Vec<Event>) {
        let head = buffer.word(layout::HEAD);
        if head < self.next {
            self.next = head;
            self.awaited.clear();
            return self.lose(1, events);
        }
        let first = self.next.max(head.saturating_sub(EVENT_COUNT));
        let overwritten = first - self.next;
        self.next = head;
        self.lose(overwritten, events);
        for index in std::mem::take(&mut self.awaited)
            .into_iter()
            .chain(first..head)
        {
            let is_overwritten = || buffer.word(layout::HEAD).wrapping_sub(index) > EVENT_COUNT;
            match buffer.slot(index, now) {
                _ if head - index > EVENT_COUNT => self.lose(1, events),
                None if is_overwritten() => self.lose(1, events),
                None => self.awaited.push(index),
                // Begun for an earlier recorder.
                Some(slot) if slot.time < self.since => {}
                Some(slot) => match self.event(buffer, slot, now) {
                    Some(event) => events.push(event),
                    None => self.lose(1, events),
                },
            }
        }
    }

    fn event(&mut self, buffer: Buffer, slot: Slot, now: u64) -> Option<Event> {
        let Slot { time, tid, .. } = slot;
        if time > now.saturating_add(MOST_AHEAD_NS) {
            return None;
        }
        let mark = match slot.kind {
            layout::FRAME_BEGIN => Mark::FrameBegin { budget: slot.value },
            layout::FRAME_END => Mark::FrameEnd,
            layout::SECTION_BEGIN => Mark::SectionBegin(self.name(buffer, slot.value)),
            layout::SECTION_END => Mark::SectionEnd,
            layout::CALL_BEGIN => Mark::CallBegin(slot.value as usize),
            layout::CALL_END => Mark::CallEnd(slot.value as usize),
            layout::LAPSE => Mark::Lost(0),
            layout::PRESENT => Mark::Present {
                surface: slot.value,
            },
            _ => return None,
        };
        self.latest = self.latest.max(time);
        Some(Event { time, tid, mark })
    }

    fn name(&mut self, buffer: Buffer, id: u64) -> Arc<str> {
        let id = id.min(layout::NAME_COUNT as u64 + 1);
        let name = self
            .names
            .entry(id)
            .or_insert_with(|| match buffer.name(id) {
                Some(text) => String::from_utf8_lossy(&text).into(),
                None => layout::UNNAMED.into(),
            });
        name.clone()
    }

    fn lose(&self, count: u64, events: &mut Vec<Event>) {
        if count > 0 {
            events.push(Event {
                time: self.latest,
                tid: 0,
                mark: Mark::Lost(count),
            });
        }
    }
}
