//! The markers of one process, which has a buffer for each library that marks.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;

use frameperf_frames::{Capture, Closed, Gap, MarkedFrame, Slice};
use frameperf_markers::layout;
use frameperf_markers::pairing::{Paired, Pairing, Span, What};
use frameperf_markers::reader::{Event, Mark, Reader};

use super::memory::{self, Memory};
use super::timing::{Code, Timer, Timing};
use crate::kernel::{procfs, sys};

/// Bounds what one process can make us map and read.
const MOST_BUFFERS: usize = 64;
/// Bounds the events that wait for their time, which an app can set far ahead.
const MOST_WAITING: usize = 4 * layout::EVENT_COUNT as usize;
/// An invited process sends its buffers itself, unless it lost the invitation. So after this many
/// searches, only one in as many looks at its open files.
const EAGER_SEARCHES: u32 = 5;

#[derive(Default)]
pub struct Process {
    /// Makes the next read the last.
    pub has_ended: bool,
    /// When we saw that it had ended. Batches may lag behind that.
    seen_ended_at: u64,
    searches: u32,
    buffers: Vec<(Memory, Reader)>,
    timers: Vec<Timer>,
    pub code: Code,
    /// Read, but newer than what is known of the other buffers and of the threads' ends.
    events: Vec<Event>,
    /// When a thread ended, or all did by an exec.
    ends: Vec<(u64, Option<u32>)>,
    /// Our ids of threads, by those in the process's own namespace.
    /// `None` if that is ours too.
    tids: Option<HashMap<u32, u32>>,
    pairing: Pairing,
}

impl Process {
    pub fn note_end(&mut self, tid: Option<u32>, time: u64) {
        self.ends.push((time, tid));
        if tid.is_none() {
            self.code.note_exec(time);
            self.searches = 0;
        }
    }

    /// Returns false if it has a buffer that we may not open.
    pub fn search(&mut self, pid: u32, since: u64, is_invited: bool) -> bool {
        if sys::is_gone(pid) {
            if self.seen_ended_at == 0 {
                self.seen_ended_at = sys::monotonic_time();
            }
            return true;
        }
        self.learn_tids(pid);
        self.searches = self.searches.wrapping_add(1);
        if is_invited
            && self.searches > EAGER_SEARCHES
            && !self.searches.is_multiple_of(EAGER_SEARCHES)
        {
            return true;
        }
        let mut is_reachable = true;
        for (descriptor, file_id) in memory::descriptors(pid) {
            if !self.has(file_id) {
                match memory::open(pid, descriptor) {
                    Ok(file) => self.add(&file, pid, since),
                    Err(error) => is_reachable &= error.kind() == std::io::ErrorKind::NotFound,
                }
            }
        }
        is_reachable
    }

    pub fn add(&mut self, file: &File, pid: u32, since: u64) {
        let Some(memory) = Memory::map(file).filter(|it| !self.has(it.file_id)) else {
            return;
        };
        let buffer = memory.buffer();
        let Some(reader) = Reader::new(buffer, since) else {
            return;
        };
        // A forked child still has its parent's buffer open.
        let own_pid = procfs::id_in_own_namespace(pid).unwrap_or(pid);
        if buffer.word(layout::PID) != own_pid.into()
            || self.buffers.len() + self.timers.len() >= MOST_BUFFERS
        {
            return;
        }
        if own_pid != pid {
            self.tids.get_or_insert_default();
        }
        self.learn_tids(pid);
        if memory.table().is_some() {
            return self.timers.push(Timer::new(memory, reader, since));
        }
        self.pairing.has_missed_begins |=
            buffer.word(layout::CREATED) < since || buffer.word(layout::LEASE) == 0;
        self.buffers.push((memory, reader));
    }

    /// Adds what ended by the time `up_to` to `capture`. Returns the Vulkan layer's events.
    pub fn read(
        &mut self,
        pid: u32,
        up_to: u64,
        timing: Option<&mut Timing>,
        capture: &mut Capture,
    ) -> Vec<Event> {
        let (now, mut paired) = (sys::monotonic_time(), Paired::default());
        for (memory, reader) in &mut self.buffers {
            let known = self.events.len();
            memory.hold_lease(now);
            memory.refresh_events();
            reader.read(memory.buffer(), now, &mut self.events);
            for event in &mut self.events[known..] {
                event.tid = our_tid(&self.tids, event.tid);
            }
            drop_excess(&mut self.events, &mut paired);
        }
        self.events.sort_by_key(|event| event.time);
        self.ends.sort_unstable();

        let due = self.ends.partition_point(|&(time, _)| time <= up_to);
        for (time, tid) in self.ends.drain(..due).collect::<Vec<_>>() {
            self.pair(time, &mut paired);
            self.pairing.abandon(tid, time, &mut paired);
        }
        self.pair(up_to, &mut paired);
        let is_over = self.is_over(up_to);
        if is_over {
            self.pairing.abandon(None, up_to, &mut paired);
        }
        let presents = std::mem::take(&mut paired.presents);
        store(paired, pid, capture);
        if let Some(timing) = timing {
            for timer in &mut self.timers {
                timer.steer(pid, up_to, &mut self.code, timing);
                timer.read_calls(pid, up_to, |tid| our_tid(&self.tids, tid), capture);
                timer.read_totals(pid, is_over, capture);
            }
        }
        presents
    }

    pub fn marks_frames(&self) -> bool {
        self.pairing.has_seen_frames()
    }

    /// Adds the open frames and sections that `is_due` chooses, as unfinished at `time`.
    pub fn add_open(
        &self,
        pid: u32,
        time: u64,
        is_due: impl Fn(&Span) -> bool,
        capture: &mut Capture,
    ) {
        let open = Paired {
            spans: self.pairing.open_spans(time).filter(is_due).collect(),
            ..Paired::default()
        };
        store(open, pid, capture);
    }

    /// Whether nothing can come after the time `up_to`.
    pub fn is_over(&self, up_to: u64) -> bool {
        self.has_ended || (1..=up_to).contains(&self.seen_ended_at)
    }

    fn pair(&mut self, up_to: u64, paired: &mut Paired) {
        let due = self.events.partition_point(|event| event.time <= up_to);
        for event in self.events.drain(..due) {
            self.pairing.take(event, paired);
        }
    }

    fn has(&self, file_id: u64) -> bool {
        self.buffers.iter().any(|it| it.0.file_id == file_id)
            || self.timers.iter().any(|it| it.memory.file_id == file_id)
    }

    fn learn_tids(&mut self, pid: u32) {
        let pair = |tid| Some((procfs::id_in_own_namespace(tid)?, tid));
        if let Some(tids) = &mut self.tids {
            tids.extend(procfs::threads(pid).into_iter().filter_map(pair));
        }
    }
}

fn our_tid(tids: &Option<HashMap<u32, u32>>, own: u32) -> u32 {
    tids.as_ref()
        .map_or(own, |tids| tids.get(&own).copied().unwrap_or(0))
}

/// The latest events go. They are counted now, since their time may never come.
fn drop_excess(events: &mut Vec<Event>, paired: &mut Paired) {
    if events.len() <= MOST_WAITING {
        return;
    }
    events.sort_by_key(|event| event.time);
    let dropped = events.split_off(MOST_WAITING - 1);
    let count = |event: &Event| match event.mark {
        Mark::Lost(count) => count,
        _ => 1,
    };
    paired.lost = (dropped.iter().map(count)).fold(paired.lost, u64::saturating_add);
    // No begin from before the gap may be paired with an end after it.
    events.push(Event {
        time: dropped[0].time,
        tid: 0,
        mark: Mark::Lost(0),
    });
}

fn store(paired: Paired, pid: u32, capture: &mut Capture) {
    capture.overflowed_markers = capture.overflowed_markers.saturating_add(paired.lost);
    capture.unbalanced_sections += paired.unmatched_ends;
    (capture.gaps).extend(
        paired
            .gaps
            .into_iter()
            .map(|Range { start, end }| Gap { start, end }),
    );
    for span in paired.spans {
        let (tid, start, end, is_unfinished) = (span.tid, span.start, span.end, span.is_unfinished);
        match span.what {
            What::Frame { budget } => capture.marked_frames.push(MarkedFrame {
                pid,
                tid,
                start,
                end,
                budget,
                is_unfinished,
                ..MarkedFrame::default()
            }),
            What::Section(name) => capture.slices.push(Slice {
                pid,
                tid,
                name: name.to_string().into(),
                start,
                end,
                closed: if is_unfinished {
                    Closed::Never
                } else {
                    Closed::ByEnd
                }
                .into(),
            }),
        }
    }
}
