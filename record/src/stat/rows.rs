//! Sums the counters' readings into rows, and orders them.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use crate::kernel::events::split_modifiers;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ThreadName {
    pub name: String,
    pub pid: u32,
    pub tid: u32,
}

/// Of one counter, or as a row, of several.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub event: String,
    /// The event's place among those that were asked for.
    pub group: usize,
    pub member: usize,
    pub thread: Option<ThreadName>,
    pub cpu: Option<u32>,
    pub count: u64,
    /// Nanoseconds for which the event should have been counted, and for which it was.
    pub enabled: u64,
    pub running: u64,
    pub id: u64,
    /// For the sum of an event's `:u` and `:k` rows.
    pub is_generated: bool,
}

impl Reading {
    /// `before` is an earlier reading of the same counters, or empty.
    pub fn since(now: &[Reading], before: &[Reading]) -> Vec<Reading> {
        let mut readings = now.to_vec();
        for (reading, before) in readings.iter_mut().zip(before) {
            reading.count = reading.count.saturating_sub(before.count);
            reading.enabled = reading.enabled.saturating_sub(before.enabled);
            reading.running = reading.running.saturating_sub(before.running);
        }
        readings
    }

    pub fn tid(&self) -> Option<u32> {
        self.thread.as_ref().map(|thread| thread.tid)
    }

    pub fn is_partial(&self) -> bool {
        (self.running as f64) < 0.99 * self.enabled as f64
    }

    /// The row of `event` that was counted over the same time as this one.
    pub fn peer<'a>(&self, event: (&str, &str), rows: &'a [Reading]) -> Option<&'a Reading> {
        let candidates = || {
            let is_alike = |it: &&Reading| (it.tid(), it.cpu) == (self.tid(), self.cpu);
            let alike = rows.iter().filter(is_alike);
            alike.filter(|it| split_modifiers(&it.event) == event)
        };
        let grouped = candidates().find(|it| it.group == self.group);
        grouped.or_else(|| candidates().find(|it| !it.is_partial() && !self.is_partial()))
    }
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum SortKey {
    Count,
    /// The thread's count on all CPUs
    CountPerThread,
    Cpu,
    Pid,
    Tid,
    /// The thread's name
    Comm,
}

/// Leaves out threads and CPUs that did not run, if there are rows for those.
pub fn sum(readings: &[Reading], per_thread: bool, per_core: bool) -> Vec<Reading> {
    // Each of a thread's counters is enabled for all its time, and runs only on its own CPU.
    let on_all_cpus = merge(readings, true, per_core, |it, more| match it.thread {
        Some(_) => it.enabled.max(more),
        None => it.enabled + more,
    });
    let mut rows = merge(&on_all_cpus, per_thread, per_core, |it, more| {
        it.enabled + more
    });
    rows.retain(|row| !(per_thread || per_core) || row.running > 0);
    rows
}

fn merge(
    readings: &[Reading],
    per_thread: bool,
    per_core: bool,
    enabled: impl Fn(&Reading, u64) -> u64,
) -> Vec<Reading> {
    let mut rows = BTreeMap::<_, Reading>::new();
    for reading in readings {
        let mut part = reading.clone();
        part.thread.take_if(|_| !per_thread);
        part.cpu.take_if(|_| !per_core);
        rows.entry((part.group, part.member, part.tid(), part.cpu))
            .and_modify(|row| {
                row.count += part.count;
                row.running += part.running;
                row.enabled = enabled(row, part.enabled);
            })
            .or_insert(part);
    }
    rows.into_values().collect()
}

/// Within each event. Counts fall, and the other keys rise.
pub fn sort(rows: &mut [Reading], keys: &[SortKey]) {
    let owner = |row: &Reading| (row.group, row.member, row.tid());
    let mut totals = HashMap::<_, u64>::new();
    for row in rows.iter() {
        *totals.entry(owner(row)).or_default() += row.count;
    }
    let compare = |key: &SortKey, a: &Reading, b: &Reading| {
        let [first, second] = [a, b].map(|row| row.thread.as_ref());
        match key {
            SortKey::Count => b.count.cmp(&a.count),
            SortKey::CountPerThread => totals[&owner(b)].cmp(&totals[&owner(a)]),
            SortKey::Cpu => a.cpu.cmp(&b.cpu),
            SortKey::Pid => first.map(|it| it.pid).cmp(&second.map(|it| it.pid)),
            SortKey::Tid => a.tid().cmp(&b.tid()),
            SortKey::Comm => first.map(|it| &it.name).cmp(&second.map(|it| &it.name)),
        }
    };
    rows.sort_by(|a, b| {
        let by_event = (a.group, a.member).cmp(&(b.group, b.member));
        let by_keys = keys.iter().map(|key| compare(key, a, b));
        by_keys.fold(by_event, Ordering::then)
    });
}

/// A row for the whole of each event that has `:u` and `:k` rows, and none of its own.
pub fn add_wholes(rows: &mut Vec<Reading>) {
    let whole = |user: &Reading| {
        let name = user.event.strip_suffix(":u")?;
        // The clocks count all time, whatever their modifier.
        if name.ends_with("-clock") || user.peer((name, ""), rows).is_some() {
            return None;
        }
        Some(Reading {
            count: user.count + user.peer((name, "k"), rows)?.count,
            event: name.to_owned(),
            is_generated: true,
            ..user.clone()
        })
    };
    let wholes = Vec::from_iter(rows.iter().filter_map(whole));
    rows.extend(wholes);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two threads that each ran for 100 ns, 60 of them on CPU 0.
    fn readings() -> Vec<Reading> {
        let reading = |(name, tid, cpu, count): (&str, u32, u32, u64)| Reading {
            thread: Some(ThreadName {
                name: name.into(),
                pid: 1,
                tid,
            }),
            cpu: Some(cpu),
            count,
            enabled: 100,
            running: if cpu == 0 { 60 } else { 40 },
            ..Reading::default()
        };
        let counts = [
            ("b", 1, 0, 1),
            ("b", 1, 1, 7),
            ("a", 2, 0, 5),
            ("a", 2, 1, 4),
        ];
        counts.map(reading).into()
    }

    #[test]
    fn a_thread_that_moves_between_cpus_is_counted_all_the_time() {
        let [row] = &sum(&readings(), false, false)[..] else {
            panic!("not one row");
        };
        assert_eq!((row.count, row.enabled, row.running), (17, 200, 200));
    }

    #[test]
    fn rows_follow_the_keys() {
        use SortKey::{Comm, Count, CountPerThread, Cpu, Tid};
        for (keys, expected) in [
            (&[CountPerThread, Tid, Cpu, Count][..], [5, 4, 1, 7]),
            (&[Count], [7, 5, 4, 1]),
            (&[Cpu, Comm], [5, 1, 4, 7]),
            (&[Tid, Count], [7, 1, 5, 4]),
        ] {
            let mut rows = sum(&readings(), true, true);
            sort(&mut rows, keys);
            let counts = Vec::from_iter(rows.iter().map(|row| row.count));
            assert_eq!(counts, expected, "{keys:?}");
        }
    }
}
