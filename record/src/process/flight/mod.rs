//! `--keep janky`: holds records until their frames are judged, and lets only some through.

mod plan;

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io;

use frameperf_frames::MarkedFrame;
use frameperf_perfdata::{Record, Writer};
use rustc_hash::{FxHashMap, FxHashSet};

use self::plan::{BASELINE, Planner, Stretch};
use super::delay::Held;
use super::tally::Tally;
use crate::kernel::sys;

/// A frame without a stated budget is judged by the pace of those after it.
const HOLD_NS: u64 = 2_000_000_000;
const MOST_BYTES: usize = 32 << 20;
const MOST_CARRIED: usize = 1024;

#[derive(Default)]
pub struct FlightRecorder {
    planner: Planner,
    /// What was decided, as far as records can still come for it.
    plan: VecDeque<Stretch>,
    queue: VecDeque<Held>,
    memory: usize,
    /// What dropped time must hand on. It waits, to be written in order with `last_switches`.
    carried: Vec<Held>,
    /// By thread, so that a kept stretch begins with known states.
    last_switches: FxHashMap<u32, Held>,
    /// Threads whose wait began in kept time, and needs its end.
    waiting: FxHashSet<u32>,
    has_dropped: bool,
    has_own_switches: bool,
}

impl FlightRecorder {
    pub fn new() -> Self {
        let mut recorder = Self::default();
        recorder.planner.decided_until = sys::monotonic_time();
        recorder
    }

    pub fn add_frames(&mut self, frames: Vec<MarkedFrame>) {
        self.planner.add(frames);
    }

    pub fn push(&mut self, held: Held, writer: &mut Writer, tally: &mut Tally) -> io::Result<()> {
        self.memory += held.memory();
        self.queue.push_back(held);
        if self.memory <= MOST_BYTES {
            return Ok(());
        }
        let middle = self.queue[self.queue.len() / 2].time();
        let stretches = self.planner.give_up(middle.saturating_add(1));
        self.follow(stretches, writer, tally)
    }

    /// All frames that ended by `now` must have been added.
    pub fn advance(&mut self, now: u64, writer: &mut Writer, tally: &mut Tally) -> io::Result<()> {
        let stretches = self.planner.decide(now.saturating_sub(HOLD_NS));
        self.follow(stretches, writer, tally)
    }

    pub fn finish(&mut self, writer: &mut Writer, tally: &mut Tally) -> io::Result<()> {
        let last = self.queue.back().map_or(0, Held::time);
        let stretches = (self.planner).give_up(sys::monotonic_time().max(last + 1));
        self.follow(stretches, writer, tally)?;
        self.write_carried(writer, tally)
    }

    /// Notes the decisions in the file, and then writes the records that they cover.
    fn follow(
        &mut self,
        new: Vec<Stretch>,
        writer: &mut Writer,
        tally: &mut Tally,
    ) -> io::Result<()> {
        let mut lines = String::new();
        for Stretch { start, end, weight } in &new {
            if *weight > 0 {
                let _ = writeln!(lines, "{start} {end} {weight}");
            }
            if *weight != 1 && !std::mem::replace(&mut self.has_dropped, true) {
                let selection = format!(
                    "janky frames, their neighbours, time outside of frames, and 1 in {BASELINE} \
                     smooth frames, which counts {BASELINE} times"
                );
                writer.set_meta("selection", &selection)?;
            }
        }
        if !lines.is_empty() {
            writer.add_attachment("kept", lines.as_bytes())?;
        }
        self.plan.extend(new);
        while let Some(time) = self.queue.front().map(Held::time) {
            let passed = self.plan.partition_point(|it| it.end <= time);
            self.plan.drain(..passed);
            let Some(weight) = self.plan.front().map(|it| it.weight) else {
                break;
            };
            if let Some(held) = self.queue.pop_front() {
                self.memory -= held.memory();
                self.select(held, weight, writer, tally)?;
            }
        }
        Ok(())
    }

    fn select(
        &mut self,
        held: Held,
        weight: u64,
        writer: &mut Writer,
        tally: &mut Tally,
    ) -> io::Result<()> {
        if weight > 0 {
            self.write_carried(writer, tally)?;
        }
        match held.record() {
            // A recorded thread's switch comes in both kinds, of which its own is enough here.
            Record::Switch(switch) if switch.other.is_some() && self.has_own_switches => {
                return match weight {
                    0 => Ok(()),
                    _ => held.write(weight, writer, tally),
                };
            }
            Record::Switch(switch) if weight > 0 && switch.is_out => {
                self.waiting.insert(switch.stamp.tid);
            }
            Record::Switch(switch) => {
                self.has_own_switches |= switch.other.is_none();
                let tid = switch.stamp.tid;
                let ends_kept_wait = !switch.is_out && self.waiting.remove(&tid);
                if weight == 0 && !ends_kept_wait {
                    self.last_switches.insert(tid, held);
                    return Ok(());
                }
            }
            Record::Sample(_) if weight == 0 => {
                tally.left_out += u64::from(tally.counts(held.event));
                return Ok(());
            }
            Record::Exit(task) => drop(self.waiting.remove(&task.tid)),
            _ => {}
        }
        if weight > 0 {
            return held.write(weight, writer, tally);
        }
        self.carried.push(held);
        if self.carried.len() >= MOST_CARRIED {
            self.write_carried(writer, tally)?;
        }
        Ok(())
    }

    fn write_carried(&mut self, writer: &mut Writer, tally: &mut Tally) -> io::Result<()> {
        (self.carried).extend(self.last_switches.drain().map(|it| it.1));
        self.carried.sort_by_key(Held::time);
        (self.carried.drain(..)).try_for_each(|held| held.write(1, writer, tally))
    }
}
