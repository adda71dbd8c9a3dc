//! The open counters of `stat`, summed into its rows.

use std::io::{self, Read};

use anyhow::{Result, bail};
use frameperf_perfdata::{AttrFlag, read_format};
use frameperf_symbols::printable;

use super::StatArgs;
use crate::kernel::events::{Basis, Sampled};
use crate::kernel::perf_event::{PerfEvent, Subject};
use crate::kernel::{procfs, refusal, settings, sys};
use crate::target::Target;

/// The kernel's -1.
const ANY_CPU: u32 = u32::MAX;
const DEFAULT_EVENTS: [&str; 9] = [
    "cpu-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "instructions",
    "branch-instructions",
    "branch-misses",
    "task-clock",
    "context-switches",
    "page-faults",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ThreadName {
    pub name: String,
    pub pid: u32,
    pub tid: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub event: String,
    pub thread: Option<ThreadName>,
    pub cpu: Option<u32>,
    pub count: u64,
    /// Nanoseconds for which the event should have been counted, and for which it was.
    pub enabled: u64,
    pub running: u64,
}

impl Row {
    /// `before` is an earlier reading of the same rows, or empty.
    pub fn since(now: &[Row], before: &[Row]) -> Vec<Row> {
        let mut rows = now.to_vec();
        for (row, before) in rows.iter_mut().zip(before) {
            row.count = row.count.saturating_sub(before.count);
            row.enabled = row.enabled.saturating_sub(before.enabled);
            row.running = row.running.saturating_sub(before.running);
        }
        rows
    }
}

pub struct Counting {
    rows: Vec<(Row, Vec<PerfEvent>)>,
    pub caveats: Vec<String>,
}

impl Counting {
    pub fn start(args: &StatArgs, target: &Target) -> Result<Counting> {
        let online = settings::online_cpus();
        let events = chosen_events(args, &online)?;
        let is_system = matches!(target, Target::System);
        if is_system && args.per_thread {
            bail!("--per-thread cannot split -a; name the processes with -p");
        }
        let cpus = match &args.cpu {
            Some(cpus) => cpus.clone(),
            None if is_system || args.per_core => online,
            None => vec![ANY_CPU],
        };
        let mut threads = target.threads();
        threads.retain(|thread| thread.is_sampled);
        sys::allow_open_files(events.len() * cpus.len() * threads.len() + 64);

        let mut counting = Counting {
            rows: Vec::new(),
            caveats: events
                .iter()
                .take(1)
                .flat_map(|it| it.caveats.clone())
                .collect(),
        };
        for event in &events {
            for subject in threads.iter().map(|thread| thread.subject) {
                let thread = args.per_thread.then(|| name_of(subject));
                for &cpu in &cpus {
                    let row = Row {
                        event: event.name.clone(),
                        thread: thread.clone(),
                        cpu: args.per_core.then_some(cpu),
                        ..Row::default()
                    };
                    if let Some(counter) = open(event, subject, cpu, !args.target.no_inherit)? {
                        counting.add(row, counter);
                    }
                }
            }
        }
        if counting.rows.is_empty() {
            bail!("{target} ended before counting began; check that it still runs");
        }
        Ok(counting)
    }

    /// A command's counters are opened before it has a name.
    pub fn name_command(&mut self, pid: u32) {
        let threads = self
            .rows
            .iter_mut()
            .filter_map(|(row, _)| row.thread.as_mut());
        for thread in threads.filter(|thread| thread.tid == 0) {
            *thread = name_of(Subject::Thread(pid));
        }
    }

    pub fn read(&self) -> io::Result<Vec<Row>> {
        let sum = |(row, counters): &(Row, Vec<PerfEvent>)| {
            let mut row = row.clone();
            for mut counter in counters {
                let mut words = [[0; 8]; 3];
                counter.read_exact(words.as_flattened_mut())?;
                let [count, enabled, running] = words.map(u64::from_ne_bytes);
                row.count += count;
                row.enabled += enabled;
                row.running += running;
            }
            Ok(row)
        };
        self.rows.iter().map(sum).collect()
    }

    fn add(&mut self, row: Row, counter: PerfEvent) {
        let is_same = |other: &Row| {
            (&other.event, &other.thread, other.cpu) == (&row.event, &row.thread, row.cpu)
        };
        match self.rows.iter_mut().rfind(|(other, _)| is_same(other)) {
            Some((_, counters)) => counters.push(counter),
            None => self.rows.push((row, vec![counter])),
        }
    }
}

fn chosen_events(args: &StatArgs, online: &[u32]) -> Result<Vec<Sampled>> {
    let basis = Basis::probe(online[0])?;
    let event = |name: &str| Sampled::counted(name, args.cpu.clone(), &basis, online);
    if args.events.is_empty() {
        // So that a wrong --cpu is an error, and not a reason to leave every event out.
        event("task-clock")?;
        return Ok(DEFAULT_EVENTS.into_iter().flat_map(event).collect());
    }
    let mut names = args.events.clone();
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names.iter().map(|name| event(name)).collect()
}

fn open(event: &Sampled, subject: Subject, cpu: u32, inherit: bool) -> Result<Option<PerfEvent>> {
    let mut attr = event.attr.clone();
    attr.set_read_format(read_format::TOTAL_TIME_ENABLED | read_format::TOTAL_TIME_RUNNING);
    let is_command = subject == Subject::CallingThread;
    attr.set_flag(AttrFlag::Disabled, is_command);
    attr.set_flag(AttrFlag::EnableOnExec, is_command);
    attr.set_flag(
        AttrFlag::Inherit,
        is_command || (inherit && subject != Subject::Everyone),
    );
    match PerfEvent::open(&attr, subject, cpu) {
        Ok(counter) => Ok(Some(counter)),
        Err(error) if refusal::is_absence(&error) => Ok(None),
        Err(error) => bail!(refusal::of_event(&event.name, &attr, subject, &error)),
    }
}

fn name_of(subject: Subject) -> ThreadName {
    let Subject::Thread(tid) = subject else {
        return ThreadName::default();
    };
    let pid = procfs::process_of(tid).unwrap_or(tid);
    let name = procfs::thread_name(pid, tid).unwrap_or_default();
    let name = printable(&name).into_owned();
    ThreadName { name, pid, tid }
}
