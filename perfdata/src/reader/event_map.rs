//! Finds a record's event, which must be known before the record can be parsed.

use rustc_hash::FxHashMap;

use crate::attr::{Event, IdPosition};
use crate::bytes::{Cursor, Words};
use crate::error::Fault;
use crate::record::raw::{RawRecord, kind};

#[derive(Clone)]
pub struct EventMap {
    /// `None` if there is just one event.
    position: Option<IdPosition>,
    by_id: FxHashMap<u64, usize>,
    events: usize,
}

impl EventMap {
    pub fn new(events: &[Event]) -> Result<EventMap, Fault> {
        let position = match events {
            [_] => None,
            _ => Some(IdPosition::common_to(events).ok_or(Fault::Damaged(
                "its records do not say which event they belong to",
            ))?),
        };
        let numbered = events.iter().enumerate();
        let ids = numbered.flat_map(|(index, event)| event.ids.iter().map(move |&id| (id, index)));
        Ok(EventMap {
            position,
            by_id: ids.collect(),
            events: events.len(),
        })
    }

    pub fn event_of_id(&self, id: u64) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    /// Takes in the ids that simpleperf announces in the data.
    #[inline]
    pub fn learn(&mut self, raw: RawRecord) {
        if raw.kind != kind::EVENT_ID {
            return;
        }
        let mut body = Cursor(raw.body);
        for _ in 0..body.u64().unwrap_or(0) {
            let Some((index, id)) = body.u64().zip(body.u64()) else {
                return;
            };
            if index < self.events as u64 {
                self.by_id.insert(id, index as usize);
            }
        }
    }

    /// `None` for a sample with an unknown id. Other such records were made up by the recorder,
    /// in the first event's layout.
    #[inline]
    pub fn event_of(&self, raw: RawRecord) -> Option<usize> {
        let Some(position) = self.position else {
            return Some(0);
        };
        let words = Words::new(raw.body);
        let event_at = |index| self.event_of_id(words.get(index)?);
        match raw.kind {
            kind::SAMPLE => event_at(position.in_sample),
            kind::FIRST_OF_TOOLS.. => Some(0),
            _ => {
                let index = position.from_end.and_then(|it| words.len().checked_sub(it));
                index.and_then(event_at).or(Some(0))
            }
        }
    }
}
