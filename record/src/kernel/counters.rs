//! The open events of a recording: one for each thread, CPU and event, all writing into the
//! rings of their CPU.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use frameperf_perfdata::{Attr, AttrFlag};
use rustc_hash::FxHashSet;

use super::perf_event::{PerfEvent, Subject};
use super::rates::{Rates, sparse_twin};
use super::setup::Setup;
use super::sources::Source;
use super::{open_files, refusal};

/// A thread is missed only if its parent was not attached yet, so a few scans catch them all.
const MOST_SCANS: usize = 8;
/// Descriptors kept free for the output and for mapped binaries.
const SPARE_FILES: usize = 128;

pub struct Thread {
    pub subject: Subject,
    /// False for a thread that matters only for the code that it maps.
    pub is_sampled: bool,
}

/// Lists whom to open events on, as of now.
pub type Threads<'a> = &'a dyn Fn() -> Vec<Thread>;

struct Counter {
    event: Arc<PerfEvent>,
    source: Source,
    has_side_records: bool,
}

impl Counter {
    fn is_sampled(&self) -> bool {
        matches!(self.source, Source::Event(_))
    }
}

#[derive(Default)]
pub struct Lost {
    pub samples: u64,
    pub state_samples: u64,
    pub side_records: u64,
}

pub struct Counters {
    counters: Vec<Counter>,
    pub rates: Rates,
    /// What the first threads got. Later ones get the same, so that all have the lower rate or none.
    part: Part,
    inherit: bool,
    /// Whether a thread that was attached late may also have inherited its parent's events.
    pub may_overlap: bool,
}

/// What to open for each thread.
#[derive(Clone, Copy)]
enum Part {
    Everything,
    /// Short of descriptors, the first event reports side records too, in the samples' ring.
    EverythingSparingly,
    ThreadStates,
}

impl Counters {
    /// Opens everything disabled.
    pub fn open(setup: &Setup, threads: Threads, inherit: bool) -> Result<Counters> {
        let per_cpu = threads().len() * (setup.events.len() + 2) + 6;
        let needed = per_cpu * setup.outlets.len() + SPARE_FILES;
        let part = match open_files::raise_limit() < needed {
            true => Part::EverythingSparingly,
            false => Part::Everything,
        };
        let mut counters = Counters {
            counters: Vec::new(),
            rates: Rates::default(),
            part,
            inherit,
            may_overlap: false,
        };
        counters.attach_all(setup, part, threads)?;
        counters.attach_whole_cpus(setup, threads)?;
        Ok(counters)
    }

    /// False if all threads had ended.
    pub fn samples_anything(&self) -> bool {
        self.counters.iter().any(Counter::is_sampled)
    }

    /// Opens the events of one more process, disabled.
    pub fn add_process(&mut self, setup: &Setup, threads: Threads) -> Result<()> {
        // It may be the child of a recorded one.
        self.may_overlap = true;
        self.attach_all(setup, self.part, threads)
    }

    /// Opens and enables the scheduler's events, which `setup` has gained since the others.
    pub fn add_thread_states(&mut self, setup: &Setup, threads: Threads) -> Result<()> {
        let earlier = self.counters.len();
        let opened = (self.attach_all(setup, Part::ThreadStates, threads))
            .and_then(|()| self.attach_whole_cpus(setup, threads));
        if opened.is_err() {
            // States of only some threads would mislead, and they hold descriptors.
            self.counters.truncate(earlier);
        }
        opened.and(enable(self.counters[earlier..].iter()))
    }

    pub fn enable_whole_cpus(&self) -> Result<()> {
        let is_whole_cpu = |source| matches!(source, Source::WholeCpu | Source::WholeCpuWakeUps(_));
        enable(self.counters.iter().filter(|it| is_whole_cpu(it.source)))
    }

    pub fn enable_side_records(&self) -> Result<()> {
        enable(self.counters.iter().filter(|it| it.has_side_records))
    }

    pub fn enable_samples(&self) -> Result<()> {
        enable(self.counters.iter().filter(|it| it.is_sampled()))?;
        self.rates.restate();
        Ok(())
    }

    pub fn disable(&self) {
        self.rates.stop();
        for counter in &self.counters {
            // The recording ends whether or not this works.
            let _ = counter.event.set_enabled(false);
        }
    }

    /// The kernel's own totals, from Linux 6.0. Unlike its LOST records, which wait for the next
    /// write, these include a loss at the very end. Samples of later events than the first
    /// `counted_events` only tell thread states.
    pub fn lost(&self, counted_events: usize) -> Lost {
        let mut lost = Lost::default();
        for counter in &self.counters {
            let total = match counter.source {
                Source::Event(index) if index < counted_events => &mut lost.samples,
                Source::Sparse => &mut lost.samples,
                Source::Event(_) => &mut lost.state_samples,
                _ => &mut lost.side_records,
            };
            *total += counter.event.read().map_or(0, |it| it.lost);
        }
        lost
    }

    fn attach_whole_cpus(&mut self, setup: &Setup, threads: Threads) -> Result<()> {
        let Some(scheduling) = setup.scheduling.as_ref().filter(|it| it.sees_whole_cpu) else {
            return Ok(());
        };
        // The whole system's events report all this already.
        if threads().iter().any(|it| it.subject == Subject::Everyone) {
            return Ok(());
        }
        let wake_ups = scheduling.wake_ups.iter();
        let wake_ups = wake_ups.map(|it| (&it.whole_cpu, Source::WholeCpuWakeUps(it.event)));
        for (attr, source) in wake_ups.chain([(&scheduling.switches, Source::WholeCpu)]) {
            for rings in &setup.outlets {
                let opening = Opening {
                    name: "the scheduler's events",
                    attr,
                    with_side_records: false,
                    source,
                    ring: &rings.side,
                };
                self.add(setup, opening, Subject::Everyone, rings.cpu)?;
            }
        }
        Ok(())
    }

    fn attach_all(&mut self, setup: &Setup, part: Part, threads: Threads) -> Result<()> {
        let mut seen = FxHashSet::default();
        for scan in 0..MOST_SCANS {
            let mut new = threads();
            new.retain(|thread| seen.insert(thread.subject));
            if new.is_empty() {
                break;
            }
            if scan > 0 {
                self.may_overlap = true;
            }
            for thread in &new {
                self.attach(setup, part, thread)?;
            }
        }
        open_files::ensure_room(open_files::SPARE).map_err(|_| anyhow!(refusal::too_many_files()))
    }

    fn attach(&mut self, setup: &Setup, part: Part, thread: &Thread) -> Result<()> {
        let (first_event, side_attr, side_source) = match (part, &setup.scheduling) {
            (Part::ThreadStates, Some(it)) => (it.first_event, &it.switches, Source::Switches),
            _ => (0, &setup.basis.idle, Source::Side),
        };
        for rings in &setup.outlets {
            let mut lacks_side_records = true;
            for (index, event) in setup.events.iter().enumerate().skip(first_event) {
                if thread.is_sampled && event.cpus.contains(&rings.cpu) {
                    let with_side_records =
                        matches!(part, Part::EverythingSparingly) && lacks_side_records;
                    let opening = Opening {
                        name: &event.name,
                        attr: &event.attr,
                        with_side_records,
                        source: Source::Event(index),
                        ring: &rings.samples,
                    };
                    let is_open = self.add(setup, opening, thread.subject, rings.cpu)?;
                    lacks_side_records &= !(is_open && with_side_records);
                    // The two rates are told apart by their samples' times.
                    let has_twin = index == 0
                        && is_open
                        && matches!(part, Part::Everything)
                        && setup.basis.has_monotonic_clock();
                    if let Some(attr) = &sparse_twin(&event.attr).filter(|_| has_twin) {
                        let twin = Opening {
                            attr,
                            source: Source::Sparse,
                            ..opening
                        };
                        self.add(setup, twin, thread.subject, rings.cpu)?;
                    }
                }
            }
            // Also on CPUs and threads that are not sampled, since they map code for those that are.
            if lacks_side_records {
                let opening = Opening {
                    name: &setup.events[0].name,
                    attr: side_attr,
                    with_side_records: side_source == Source::Side,
                    source: side_source,
                    ring: &rings.side,
                };
                self.add(setup, opening, thread.subject, rings.cpu)?;
            }
        }
        Ok(())
    }

    /// False if there is nothing to open.
    fn add(&mut self, setup: &Setup, opening: Opening, subject: Subject, cpu: u32) -> Result<bool> {
        let mut attr = opening.attr.clone();
        if opening.with_side_records {
            attr.set_flags(attr.flags() | setup.basis.side_flags);
        }
        attr.set_flag(
            AttrFlag::Inherit,
            self.inherit && subject != Subject::Everyone,
        );
        let is_sparse = opening.source == Source::Sparse;
        attr.set_flag(
            AttrFlag::EnableOnExec,
            subject == Subject::CallingThread && !is_sparse,
        );
        let opened = PerfEvent::open(&attr, subject, cpu).and_then(|event| {
            event.write_into(opening.ring.as_fd())?;
            Ok((event.read()?.id, Arc::new(event)))
        });
        match opened {
            Ok((id, event)) => {
                setup.sources.insert(id, opening.source);
                if is_sparse || opening.source == Source::Event(0) {
                    self.rates.add(&event, is_sparse);
                }
                self.counters.push(Counter {
                    event,
                    source: opening.source,
                    has_side_records: opening.with_side_records,
                });
                Ok(true)
            }
            Err(error) if refusal::is_absence(&error) => Ok(false),
            Err(error) => bail!(refusal::of_event(opening.name, &attr, subject, &error)),
        }
    }
}

#[derive(Clone, Copy)]
struct Opening<'a> {
    name: &'a str,
    attr: &'a Attr,
    with_side_records: bool,
    source: Source,
    ring: &'a OwnedFd,
}

fn enable<'a>(counters: impl Iterator<Item = &'a Counter> + Clone) -> Result<()> {
    // Twice, since a thread born during the first pass can inherit a disabled event.
    let mut twice = counters.clone().chain(counters);
    (twice.try_for_each(|counter| counter.event.set_enabled(true)))
        .context("cannot start the events; try again")
}
