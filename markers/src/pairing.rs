//! Pairs the begins and ends of one process, whichever of its buffers they came from.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::reader::{Event, Mark};

/// Bounds the memory that an app can make us use. Deeper sections count as lost.
const MOST_OPEN: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum What {
    Frame { budget: u64 },
    Section(Arc<str>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub what: What,
    pub tid: u32,
    pub start: u64,
    pub end: u64,
    pub is_unfinished: bool,
}

/// What pairing has yielded.
#[derive(Debug, Default)]
pub struct Paired {
    pub spans: Vec<Span>,
    /// Events that are missing, and begins whose end may be among them.
    pub lost: u64,
    pub unmatched_ends: u64,
    /// Times in which frames may have gone unseen.
    pub gaps: Vec<Range<u64>>,
    /// The presents, which pair with nothing, and the losses among them.
    pub presents: Vec<Event>,
}

#[derive(Default)]
pub struct Pairing {
    /// By thread, innermost last.
    sections: BTreeMap<u32, Vec<Span>>,
    frames: BTreeMap<u32, Span>,
    open_sections: usize,
    /// When a frame last began or ended, and whether events were lost since.
    last_frame_mark: Option<(u64, bool)>,
    /// Whether begins went unseen, so that a lone end is no fault of the app's.
    pub has_missed_begins: bool,
}

impl Pairing {
    /// Takes the events in the order of their times.
    pub fn take(&mut self, Event { time, tid, mark }: Event, paired: &mut Paired) {
        if self.open_sections + self.frames.len() >= MOST_OPEN {
            self.lose(0, paired);
        }
        if matches!(mark, Mark::FrameBegin { .. }) {
            self.close_gap(time, paired);
            self.last_frame_mark = Some((time, false));
        } else if let (Mark::FrameEnd, Some((last, false))) = (&mark, &mut self.last_frame_mark) {
            *last = time;
        }
        let begun = |what| Span {
            what,
            tid,
            start: time,
            end: time,
            is_unfinished: true,
        };
        let ended = match mark {
            Mark::FrameBegin { budget } => self.frames.insert(tid, begun(What::Frame { budget })),
            Mark::FrameEnd => self.frames.remove(&tid),
            Mark::SectionBegin(name) => {
                self.open_sections += 1;
                let stack = self.sections.entry(tid).or_default();
                return stack.push(begun(What::Section(name)));
            }
            Mark::SectionEnd => {
                let section = self.pop_section(tid);
                paired.unmatched_ends += u64::from(section.is_none() && !self.has_missed_begins);
                section
            }
            Mark::CallBegin(_) | Mark::CallEnd(_) => return self.lose(1, paired),
            Mark::Present { .. } => return paired.presents.push(Event { time, tid, mark }),
            Mark::Lost(count) => {
                paired.presents.push(Event { time, tid, mark });
                return self.lose(count, paired);
            }
        };
        paired.spans.extend(ended.map(|span| Span {
            end: time.max(span.start),
            is_unfinished: false,
            ..span
        }));
    }

    pub fn has_seen_frames(&self) -> bool {
        self.last_frame_mark.is_some()
    }

    /// The frames and sections that have begun and not ended, as they stand at `time`.
    pub fn open_spans(&self, time: u64) -> impl Iterator<Item = Span> {
        let open = self.frames.values().chain(self.sections.values().flatten());
        open.map(move |span| Span {
            end: time.max(span.start),
            ..span.clone()
        })
    }

    /// Gives up on what is open in one thread, or in all.
    pub fn abandon(&mut self, tid: Option<u32>, time: u64, paired: &mut Paired) {
        if tid.is_none() {
            self.close_gap(time, paired);
        }
        let tids = match tid {
            Some(tid) => vec![tid],
            None => (self.frames.keys().chain(self.sections.keys()).copied()).collect(),
        };
        for tid in tids {
            while let Some(span) = self.pop_section(tid).or_else(|| self.frames.remove(&tid)) {
                let end = time.max(span.start);
                paired.spans.push(Span { end, ..span });
            }
        }
    }

    fn close_gap(&mut self, end: u64, paired: &mut Paired) {
        if let Some((start, has_lost @ true)) = &mut self.last_frame_mark {
            paired.gaps.push(*start..end);
            *has_lost = false;
        }
    }

    fn pop_section(&mut self, tid: u32) -> Option<Span> {
        let stack = self.sections.get_mut(&tid)?;
        let section = stack.pop()?;
        if stack.is_empty() {
            self.sections.remove(&tid);
        }
        self.open_sections -= 1;
        Some(section)
    }

    /// What is open is dropped: pairing it with a later end would invent a long frame.
    fn lose(&mut self, count: u64, paired: &mut Paired) {
        let open = (self.open_sections + self.frames.len()) as u64;
        paired.lost = paired.lost.saturating_add(count).saturating_add(open);
        *self = Pairing {
            last_frame_mark: self.last_frame_mark.map(|(time, _)| (time, true)),
            has_missed_begins: true,
            ..Pairing::default()
        };
    }
}
