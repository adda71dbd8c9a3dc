//! The events behind thread states: as much of the scheduler's work as this user may see.

use std::{fs, io};

use anyhow::{Result, bail};
use frameperf_perfdata::{Attr, AttrFlag, sample_type as field};

use super::events::{Basis, Sampled};
use super::perf_event::{PerfEvent, Subject};
use super::{settings, tracefs};

pub const SWITCH: &str = "sched:sched_switch";
pub const WAKING: &str = "sched:sched_waking";
/// Fires where [`SWITCH`] does, and needs no tracefs.
const SWITCH_STAND_IN: &str = "context-switches:k";

pub struct Scheduling {
    /// The index from which the sampled events are the scheduler's, and not the user's.
    pub first_event: usize,
    /// Reports the switches of the threads that it is opened for.
    pub switches: Attr,
    /// Whether every switch of a CPU may be seen, whichever threads it is between.
    pub sees_whole_cpu: bool,
    /// Whether the recorder must read the stacks of waits itself, since the kernel does not.
    pub needs_snapshots: bool,
    pub wake_ups: Option<WakeUps>,
    /// Whether simpleperf can read the file as one of its own `--trace-offcpu`.
    pub is_simpleperfs_layout: bool,
    /// What evidence was refused, and how to get it.
    pub missing: Option<String>,
}

#[derive(Clone)]
pub struct WakeUps {
    /// The index of the [`WAKING`] event.
    pub event: usize,
    /// Where the raw data hold the woken thread.
    pub woken_offset: usize,
    /// The event without stacks, for whole CPUs: a thread's own sees only whom that thread wakes.
    pub whole_cpu: Attr,
}

impl WakeUps {
    /// `None` without raw data, since only they say who was woken.
    fn of(sampled: &Sampled, event: usize) -> Option<WakeUps> {
        let (_, rest) = sampled
            .tracepoint
            .as_ref()?
            .format
            .split_once(" pid;\toffset:")?;
        let woken_offset = rest.split_once(';')?.0.parse().ok()?;
        let mut whole_cpu = sampled.attr.clone();
        whole_cpu.set_sample_stack_user(0);
        whole_cpu.set_flag(AttrFlag::ExcludeCallchainKernel, true);
        whole_cpu.set_flag(AttrFlag::ExcludeCallchainUser, true);
        (sampled.attr.samples(field::RAW)).then_some(WakeUps {
            event,
            woken_offset,
            whole_cpu,
        })
    }
}

impl Scheduling {
    /// Asks `basis` for switch records, and adds to `events` what `every_hit` can open.
    pub fn add(
        basis: &mut Basis,
        events: &mut Vec<Sampled>,
        every_hit: impl Fn(&str, &Basis) -> Result<Sampled>,
    ) -> Result<Scheduling> {
        let first_event = events.len();
        let mut switches = basis.idle.clone();
        switches.set_flag(AttrFlag::ContextSwitch, true);
        let opens = |subject| PerfEvent::open(&switches, subject, events[0].cpus[0]).is_ok();
        if !opens(Subject::CallingThread) {
            bail!("thread states need Linux 4.3, which reports context switches");
        }
        let sees_whole_cpu = opens(Subject::Everyone);
        basis.side_flags |= 1 << AttrFlag::ContextSwitch as u32;

        let waits = every_hit(SWITCH, basis).or_else(|_| every_hit(SWITCH_STAND_IN, basis));
        let has_waits = waits.is_ok();
        events.extend(waits.ok().map(|mut event| {
            // The stand-in is the kernel's whatever its modifier; that only forbade a fallback.
            event.name = event.name.trim_end_matches(":k").into();
            event.attr.set_flag(AttrFlag::ExcludeUser, false);
            event
        }));
        let wakings = every_hit(WAKING, basis).ok().filter(|_| has_waits);
        let wake_ups = wakings
            .as_ref()
            .and_then(|it| WakeUps::of(it, events.len()));
        events.extend(wakings.filter(|_| wake_ups.is_some()));

        // Only on that clock can a snapshot be placed among the switches.
        let needs_snapshots = !has_waits && basis.has_monotonic_clock();
        let unseen_waits = match needs_snapshots {
            true => "where most short waits began",
            false => "where waits began",
        };
        let evidence = [
            (has_waits, unseen_waits),
            (wake_ups.is_some(), "who ended waits"),
            (sees_whole_cpu, "which other processes had the CPU"),
        ];
        let missing = evidence.iter().filter(|it| !it.0).map(|it| it.1);
        let missing = missing.collect::<Vec<_>>().join(", ");
        Ok(Scheduling {
            first_event,
            switches,
            sees_whole_cpu,
            needs_snapshots,
            wake_ups,
            is_simpleperfs_layout: events.get(1).is_some_and(|it| it.name == SWITCH),
            missing: (!missing.is_empty())
                .then(|| format!("not recorded: {missing}; {}", remedy(has_waits))),
        })
    }
}

/// What is missing if the stacks of a process's blocked threads cannot be read, and how to get it.
pub fn unreadable_waits(pid: u32, error: &io::Error) -> String {
    let remedy = match fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope") {
        Ok(scope) if scope.trim() == "1" => {
            "record as root, or after `sudo sysctl kernel.yama.ptrace_scope=0`"
        }
        _ if settings::is_android() => remedy(false),
        _ => "record as root",
    };
    let why = error.kind();
    format!(
        "not recorded: where waits began in process {pid}, whose stacks could not be read ({why}); {remedy}"
    )
}

fn remedy(has_waits: bool) -> &'static str {
    if settings::is_android() {
        "record on a device that allows `adb root`"
    } else if has_waits && tracefs::find(WAKING, &[]).is_err() {
        "record as root, with tracefs mounted at /sys/kernel/tracing"
    } else if has_waits {
        "record as root"
    } else {
        "record as root (`sudo sysctl kernel.perf_event_paranoid=1` gives the first)"
    }
}
