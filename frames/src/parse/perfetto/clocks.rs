//! Brings the times of a trace's several clocks onto CLOCK_MONOTONIC, through its snapshots.

use std::cell::Cell;
use std::collections::BTreeMap;

use prost::Message;

use super::wire::Malformed;
use crate::units::MS;

pub const MONOTONIC: u32 = 3;
pub const MONOTONIC_RAW: u32 = 5;
pub const BOOTTIME: u32 = 6;
/// Ids below are the system's. A writer defines the others: up to 127 for its own sequence alone.
const FIRST_CUSTOM: u32 = 64;
const FIRST_SHARED: u32 = 128;

/// A time on one of the system's clocks.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub clock: u32,
    pub time: u64,
}

#[derive(Message)]
struct Snapshot {
    #[prost(message, repeated, tag = "1")]
    clocks: Vec<Reading>,
}

#[derive(Message)]
struct Reading {
    #[prost(uint32, tag = "1")]
    clock: u32,
    #[prost(uint64, tag = "2")]
    time: u64,
    #[prost(bool, tag = "3")]
    is_incremental: bool,
    #[prost(uint64, tag = "4")]
    unit: u64,
}

impl Reading {
    fn nanoseconds(&self, ticks: u64) -> u64 {
        ticks.saturating_mul(self.unit.max(1))
    }
}

/// A writer's own clock, as its latest snapshot has it.
struct Custom {
    reading: Reading,
    /// The same instant on a clock of the system's.
    anchor: Stamp,
    /// The latest time, from which an incremental clock counts on.
    latest: u64,
}

#[derive(Default)]
pub struct Clocks {
    /// By clock, its time and CLOCK_MONOTONIC's in each snapshot.
    pairs: BTreeMap<u32, Vec<(u64, u64)>>,
    /// By sequence and id. The sequence of a shared one is 0.
    custom: BTreeMap<(u32, u32), Custom>,
}

impl Clocks {
    pub fn add_snapshot(&mut self, sequence: u32, message: &[u8]) -> Result<(), Malformed> {
        let readings = Snapshot::decode(message)?.clocks;
        let of_system = readings.iter().filter(|it| it.clock < FIRST_CUSTOM);
        let best = of_system.min_by_key(|it| (it.clock != MONOTONIC, it.clock != BOOTTIME));
        let Some(anchor) = best.map(|it| Stamp {
            clock: it.clock,
            time: it.nanoseconds(it.time),
        }) else {
            return Ok(());
        };
        for reading in readings {
            if reading.clock >= FIRST_CUSTOM {
                let (key, latest) = (key(sequence, reading.clock), reading.time);
                let custom = Custom {
                    reading,
                    anchor,
                    latest,
                };
                self.custom.insert(key, custom);
            } else if anchor.clock == MONOTONIC {
                let pair = (reading.nanoseconds(reading.time), anchor.time);
                self.pairs.entry(reading.clock).or_default().push(pair);
            }
        }
        Ok(())
    }

    /// A packet's time. `None` if its clock is a writer's own, and no snapshot has defined it.
    pub fn stamp(&mut self, sequence: u32, clock: u32, time: u64) -> Option<Stamp> {
        if clock < FIRST_CUSTOM {
            return Some(Stamp { clock, time });
        }
        let custom = self.custom.get_mut(&key(sequence, clock))?;
        let reading = &custom.reading;
        custom.latest = match reading.is_incremental {
            true => custom.latest.saturating_add(time),
            false => time,
        };
        let [now, then] = [custom.latest, reading.time].map(|it| reading.nanoseconds(it));
        Some(Stamp {
            time: moved(now, (then, custom.anchor.time)),
            ..custom.anchor
        })
    }

    pub fn finish(mut self) -> Converter {
        for pairs in self.pairs.values_mut() {
            pairs.sort_unstable();
            // Following the jitter of the readings would only blur durations.
            let is_steady = |it: &(u64, u64)| moved(it.0, pairs[0]).abs_diff(it.1) <= JITTER;
            if pairs.iter().all(is_steady) {
                pairs.truncate(1);
            }
        }
        Converter {
            pairs: self.pairs,
            lacked_snapshot: Cell::new(false),
        }
    }
}

/// In nanoseconds: a snapshot reads its clocks one after the other.
const JITTER: u64 = 5000;

fn key(sequence: u32, clock: u32) -> (u32, u32) {
    (if clock < FIRST_SHARED { sequence } else { 0 }, clock)
}

/// `time` on another clock, given one instant on both.
pub fn moved(time: u64, (from, to): (u64, u64)) -> u64 {
    match time.checked_sub(from) {
        Some(later) => to.saturating_add(later),
        None => to.saturating_sub(from - time),
    }
}

pub struct Converter {
    pairs: BTreeMap<u32, Vec<(u64, u64)>>,
    lacked_snapshot: Cell<bool>,
}

impl Converter {
    pub fn monotonic(&self, stamp: Stamp) -> u64 {
        self.of_clock(stamp.clock)(stamp.time)
    }

    /// Converts by the latest snapshot at or before a time, or else by the first.
    pub fn of_clock(&self, clock: u32) -> impl Fn(u64) -> u64 {
        let pairs = self.pairs.get(&clock).map_or(&[][..], Vec::as_slice);
        // Successive times mostly lie between the same two snapshots.
        let latest = Cell::new(0);
        move |time| {
            if pairs.is_empty() {
                (self.lacked_snapshot).update(|it| it || clock != MONOTONIC);
                return time;
            }
            let is_after = |index: usize| pairs.get(index).is_some_and(|it| it.0 <= time);
            if !is_after(latest.get()) || is_after(latest.get() + 1) {
                latest.set(pairs.partition_point(|it| it.0 <= time).saturating_sub(1));
            }
            let before = pairs[latest.get()];
            let converted = moved(time, before);
            match pairs.get(latest.get() + 1) {
                // The device slept between the two, and this time is after the sleep. If that was
                // longer than the time awake, all times after it come here and can be set right.
                // Otherwise they can only be kept in order.
                Some(&next) if converted > next.1 => {
                    match slept(before, next) >= next.1.saturating_sub(before.1) {
                        true => moved(time, next).max(before.1),
                        false => next.1,
                    }
                }
                _ => converted,
            }
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let unknown =
            "the trace has no snapshot of its clock; it is taken to be on CLOCK_MONOTONIC";
        let boot = self.pairs.get(&BOOTTIME).map_or(&[][..], Vec::as_slice);
        let sleeps = boot.windows(2).filter_map(|it| {
            let (asleep, awake) = (slept(it[0], it[1]), it[1].1.saturating_sub(it[0].1));
            (MS..awake).contains(&asleep).then_some(asleep)
        });
        let sleep = sleeps.max().map(|longest| {
            format!(
                "the device slept during the trace, so times just after that may be off by {} ms",
                longest / MS
            )
        });
        (self.lacked_snapshot.get().then(|| unknown.to_owned()))
            .into_iter()
            .chain(sleep)
    }
}

/// How much further a clock ran than CLOCK_MONOTONIC between two snapshots.
fn slept(before: (u64, u64), after: (u64, u64)) -> u64 {
    moved(after.0, before).saturating_sub(after.1)
}
