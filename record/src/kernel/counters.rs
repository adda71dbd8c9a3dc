//! The open events of a recording: one for each thread, CPU and event, all writing into the
//! rings of their CPU.

use std::os::fd::{AsFd, OwnedFd};

use anyhow::{Context, Result, bail};
use frameperf_perfdata::{Attr, AttrFlag};
use rustc_hash::{FxHashMap, FxHashSet};

use super::perf_event::{PerfEvent, Subject};
use super::scheduling::Scheduling;
use super::setup::Setup;
use super::{refusal, sys};
use crate::target::{Target, Thread};

/// A thread is missed only if its parent was not attached yet, so a few scans catch them all.
const MOST_SCANS: usize = 8;
/// Descriptors kept free for the output and for mapped binaries.
const SPARE_FILES: usize = 128;

/// What a record's id stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The sampled event with this index.
    Event(usize),
    /// An event that only reports mappings, names, forks and exits.
    Side,
    /// An event that only reports the switches of a whole CPU.
    WholeCpu,
    /// A whole CPU's wake-ups, laid out as the sampled event with this index.
    WholeCpuWakeUps(usize),
}

impl Source {
    fn is_sampled(self) -> bool {
        matches!(self, Source::Event(_))
    }
}

struct Counter {
    event: PerfEvent,
    source: Source,
    has_side_records: bool,
}

#[derive(Default)]
pub struct Counters {
    counters: Vec<Counter>,
    pub sources: FxHashMap<u64, Source>,
    /// Whether a thread that was attached late may also have inherited its parent's events.
    pub may_overlap: bool,
}

/// What to open for each thread.
struct Plan<'a> {
    setup: &'a Setup,
    inherit: bool,
    /// Short of descriptors, the first event reports side records too, in the samples' ring.
    shares_event: bool,
}

impl Counters {
    /// Opens everything disabled.
    pub fn open(setup: &Setup, target: &Target, inherit: bool) -> Result<Counters> {
        let per_cpu = target.threads().len() * (setup.events.len() + 1) + 6;
        let needed = per_cpu * setup.outlets.len() + SPARE_FILES;
        let plan = Plan {
            setup,
            inherit,
            shares_event: sys::allow_open_files(needed) < needed,
        };

        let mut counters = Counters::default();
        counters.attach_all(&plan, target)?;
        if !counters.counters.iter().any(|it| it.source.is_sampled()) {
            bail!("{target} ended before recording began; check that it still runs");
        }
        // The whole system's events report all this already.
        if !matches!(target, Target::System) {
            counters.attach_whole_cpus(setup)?;
        }
        Ok(counters)
    }

    /// Opens the events of one more process, disabled.
    pub fn add_process(&mut self, setup: &Setup, pid: u32) -> Result<()> {
        // It may be the child of a recorded one.
        self.may_overlap = true;
        let plan = Plan {
            setup,
            inherit: true,
            shares_event: false,
        };
        let (pids, tids) = (vec![pid], Vec::new());
        self.attach_all(&plan, &Target::Running { pids, tids })
    }

    pub fn enable_whole_cpus(&self) -> Result<()> {
        self.enable_where(|counter| {
            matches!(
                counter.source,
                Source::WholeCpu | Source::WholeCpuWakeUps(_)
            )
        })
    }

    pub fn enable_side_records(&self) -> Result<()> {
        self.enable_where(|counter| counter.has_side_records)
    }

    pub fn enable_samples(&self) -> Result<()> {
        self.enable_where(|counter| counter.source.is_sampled())
    }

    pub fn disable(&self) {
        for counter in &self.counters {
            // The recording ends whether or not this works.
            let _ = counter.event.set_enabled(false);
        }
    }

    /// The kernel's own totals of lost (samples, side records), from Linux 6.0. Unlike its LOST
    /// records, which wait for the next write, these include a loss at the very end.
    pub fn lost(&self) -> (u64, u64) {
        let total = |is_side: bool| {
            let counters = self.counters.iter();
            let chosen = counters.filter(|it| it.source.is_sampled() != is_side);
            chosen
                .filter_map(|it| it.event.read().ok())
                .map(|it| it.lost)
                .sum()
        };
        (total(false), total(true))
    }

    fn enable_where(&self, is_chosen: impl Fn(&Counter) -> bool) -> Result<()> {
        // Twice, since a thread born during the first pass can inherit a disabled event.
        let twice = self.counters.iter().chain(&self.counters);
        let mut chosen = twice.filter(|counter| is_chosen(counter));
        (chosen.try_for_each(|counter| counter.event.set_enabled(true)))
            .context("cannot start the events; try again")
    }

    fn attach_whole_cpus(&mut self, setup: &Setup) -> Result<()> {
        let Some(Scheduling {
            whole_cpu: Some(switches),
            wake_ups,
            ..
        }) = &setup.scheduling
        else {
            return Ok(());
        };
        let wake_ups = wake_ups
            .iter()
            .map(|it| (&it.whole_cpu, Source::WholeCpuWakeUps(it.event)));
        for (attr, source) in wake_ups.chain([(switches, Source::WholeCpu)]) {
            for rings in &setup.outlets {
                let opening = Opening {
                    name: "the scheduler's events",
                    attr: attr.clone(),
                    source,
                    ring: &rings.side,
                };
                self.add(opening, Subject::Everyone, rings.cpu)?;
            }
        }
        Ok(())
    }

    fn attach_all(&mut self, plan: &Plan, target: &Target) -> Result<()> {
        let mut threads = target.threads();
        let mut seen = FxHashSet::default();
        for scan in 0..MOST_SCANS {
            threads.retain(|thread| seen.insert(thread.subject));
            if threads.is_empty() {
                break;
            }
            if scan > 0 {
                self.may_overlap = true;
                sys::allow_open_files(usize::MAX);
            }
            for thread in &threads {
                self.attach(plan, thread)?;
            }
            threads = target.threads();
        }
        Ok(())
    }

    fn attach(&mut self, plan: &Plan, thread: &Thread) -> Result<()> {
        for rings in &plan.setup.outlets {
            let mut lacks_side_records = true;
            for (index, event) in plan.setup.events.iter().enumerate() {
                if thread.is_sampled && event.cpus.contains(&rings.cpu) {
                    let with_side = plan.shares_event && lacks_side_records;
                    let opening = Opening {
                        name: &event.name,
                        attr: plan.attr(&event.attr, thread.subject, with_side),
                        source: Source::Event(index),
                        ring: &rings.samples,
                    };
                    let is_open = self.add(opening, thread.subject, rings.cpu)?;
                    lacks_side_records &= !(is_open && with_side);
                }
            }
            // Also on CPUs and threads that are not sampled, since they map code for those that are.
            if lacks_side_records {
                let opening = Opening {
                    name: &plan.setup.events[0].name,
                    attr: plan.attr(&plan.setup.basis.idle, thread.subject, true),
                    source: Source::Side,
                    ring: &rings.side,
                };
                self.add(opening, thread.subject, rings.cpu)?;
            }
        }
        Ok(())
    }

    /// False if there is nothing to open.
    fn add(&mut self, opening: Opening, subject: Subject, cpu: u32) -> Result<bool> {
        let opened = PerfEvent::open(&opening.attr, subject, cpu).and_then(|event| {
            event.write_into(opening.ring.as_fd())?;
            Ok((event.read()?.id, event))
        });
        match opened {
            Ok((id, event)) => {
                self.sources.insert(id, opening.source);
                self.counters.push(Counter {
                    event,
                    source: opening.source,
                    has_side_records: opening.attr.flag(AttrFlag::Mmap),
                });
                Ok(true)
            }
            Err(error) if refusal::is_absence(&error) => Ok(false),
            Err(error) => bail!(refusal::of_event(
                opening.name,
                &opening.attr,
                subject,
                &error
            )),
        }
    }
}

struct Opening<'a> {
    name: &'a str,
    attr: Attr,
    source: Source,
    ring: &'a OwnedFd,
}

impl Plan<'_> {
    fn attr(&self, attr: &Attr, subject: Subject, with_side_records: bool) -> Attr {
        let mut attr = attr.clone();
        if with_side_records {
            attr.set_flags(attr.flags() | self.setup.basis.side_flags);
        }
        attr.set_flag(
            AttrFlag::Inherit,
            self.inherit && subject != Subject::Everyone,
        );
        attr.set_flag(AttrFlag::EnableOnExec, subject == Subject::CallingThread);
        attr
    }
}
