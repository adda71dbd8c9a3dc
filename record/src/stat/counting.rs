//! The open counters of `stat`, and what they read.

use std::collections::HashSet;
use std::io::{self, Read};

use anyhow::{Result, bail};
use frameperf_perfdata::event_names;
use frameperf_symbols::printable;

use super::args::StatArgs;
use super::group;
use super::rows::{Reading, ThreadName};
use crate::kernel::events::{Basis, Sampled};
use crate::kernel::perf_event::{PerfEvent, Subject};
use crate::kernel::{open_files, procfs, settings};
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

pub struct Counting {
    /// Each with a reading that says what it counts.
    counters: Vec<(Reading, PerfEvent)>,
    pub caveats: Vec<String>,
}

impl Counting {
    pub fn start(args: &StatArgs, target: &Target, inherit: bool) -> Result<Counting> {
        let online = settings::online_cpus();
        let groups = chosen_groups(args, &online)?;
        let subjects = subjects(target, args.per_thread);
        let cpus_for = |events: &[Sampled]| {
            // Big and little cores may have separate counters, between which an event cannot move.
            let is_of_cpu = |it: &Sampled| {
                ![event_names::SOFTWARE, event_names::TRACEPOINT].contains(&it.attr.kind())
            };
            let is_bound =
                args.per_core || subjects == [Subject::Everyone] || events.iter().any(is_of_cpu);
            match &args.cpu {
                Some(cpus) => cpus.clone(),
                None if is_bound => online.clone(),
                None => vec![ANY_CPU],
            }
        };
        open_files::raise_limit();

        let threads = Vec::from_iter(subjects.iter().map(|&it| name_of(it)));
        let mut counters = Vec::new();
        for (group, events) in groups.iter().enumerate() {
            for (&subject, thread) in subjects.iter().zip(&threads) {
                for cpu in cpus_for(events) {
                    let files = group::open(events, subject, cpu, inherit)?;
                    let label = |member: usize| Reading {
                        event: events[member].name.clone(),
                        group,
                        member,
                        thread: thread.clone(),
                        cpu: (cpu != ANY_CPU).then_some(cpu),
                        ..Reading::default()
                    };
                    counters.extend((0..events.len()).map(label).zip(files));
                }
            }
        }
        if counters.is_empty() {
            bail!("{target} ended before counting began; check that it still runs");
        }
        let first = groups.iter().flatten().take(1);
        let caveats = first.flat_map(|it| it.caveats.clone()).collect();
        Ok(Counting { counters, caveats })
    }

    /// A command's counters are opened before it has a name.
    pub fn name_command(&mut self, pid: u32) {
        let name = name_of(Subject::Thread(pid));
        for (label, _) in &mut self.counters {
            if label.thread.as_ref().is_some_and(|thread| thread.tid == 0) {
                label.thread.clone_from(&name);
            }
        }
    }

    pub fn read(&self) -> io::Result<Vec<Reading>> {
        let read = |(label, event): &(Reading, PerfEvent)| {
            let mut words = [[0; 8]; 4];
            (&*event).read_exact(words.as_flattened_mut())?;
            let [count, enabled, running, id] = words.map(u64::from_ne_bytes);
            Ok(Reading {
                count,
                enabled,
                running,
                id,
                ..label.clone()
            })
        };
        self.counters.iter().map(read).collect()
    }
}

impl Drop for Counting {
    /// Last first: closing a leader makes the kernel reschedule each live member as its own group.
    fn drop(&mut self) {
        self.counters.reverse();
    }
}

/// An event of `-e` is a group of one.
fn chosen_groups(args: &StatArgs, online: &[u32]) -> Result<Vec<Vec<Sampled>>> {
    let basis = Basis::probe(online[0])?;
    let event = |name: &str| Sampled::counted(name, args.cpu.clone(), &basis, online);
    if args.events.is_empty() && args.groups.is_empty() {
        // So that a wrong --cpu is an error, and not a reason to leave every event out.
        event("task-clock")?;
        let events = DEFAULT_EVENTS.into_iter().flat_map(event);
        return Ok(events.map(|it| vec![it]).collect());
    }
    let mut seen = HashSet::new();
    let lists = args.events.iter().chain(&args.groups);
    let lists = lists.filter(|list| seen.insert(list.as_str()));
    lists
        .map(|list| list.split(',').map(event).collect())
        .collect()
}

fn subjects(target: &Target, per_thread: bool) -> Vec<Subject> {
    let threads = match target {
        Target::System if per_thread => Target::of_processes(target.processes()).threads(),
        _ => target.threads(),
    };
    let counted = threads.into_iter().filter(|thread| thread.is_sampled);
    counted.map(|thread| thread.subject).collect()
}

fn name_of(subject: Subject) -> Option<ThreadName> {
    let tid = match subject {
        Subject::Everyone => return None,
        Subject::CallingThread => return Some(ThreadName::default()),
        Subject::Thread(tid) => tid,
    };
    let pid = procfs::process_of(tid).unwrap_or(tid);
    let name = procfs::thread_name(pid, tid).unwrap_or_default();
    let name = printable(&name).into_owned();
    Some(ThreadName { name, pid, tid })
}
