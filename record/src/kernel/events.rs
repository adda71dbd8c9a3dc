//! Turns the events that the user named into attrs that this kernel accepts.

use std::io;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use frameperf_perfdata::{
    Attr, AttrFlag, Event, Tracepoint, event_names, read_format, sample_type as field,
};
use frameperf_symbols::Arch;
use frameperf_unwind::Registers;

use super::perf_event::{PerfEvent, Subject};
use super::{refusal, settings, tracefs};
use crate::plan::{CallGraph, EventRequest, LARGEST_STACK_COPY, Rate};

const DEFAULT_FREQUENCY: u64 = 4000;
const CPU_CLOCK: u64 = 0;
const DUMMY: u64 = 9;
/// Every event has these, so that a record's time and event can be read before its layout is known.
pub const COMMON_FIELDS: u64 = field::IP | field::TID | field::TIME | field::ID | field::CPU;

/// The settings that all events share, without those that this kernel is too old for.
pub struct Basis {
    /// An event that takes no samples.
    pub idle: Attr,
    /// The flags that ask for mappings, names, forks and exits.
    pub side_flags: u64,
    /// Tracepoints' formats by name, where we cannot look them up ourselves.
    pub tracepoints: Vec<(String, String)>,
}

impl Basis {
    pub fn probe(cpu: u32) -> Result<Basis> {
        let mut idle = Attr::default();
        idle.set_kind(event_names::SOFTWARE);
        idle.set_config(CPU_CLOCK);
        idle.set_sample_type(COMMON_FIELDS);
        idle.set_read_format(read_format::ID);
        for flag in [
            AttrFlag::Disabled,
            AttrFlag::ExcludeKernel,
            AttrFlag::SampleIdAll,
        ] {
            idle.set_flag(flag, true);
        }
        if let Err(error) = try_open(&idle, cpu) {
            bail!(refusal::of_any_event(&error));
        }
        let mut adopt = |change: fn(&mut Attr)| {
            let mut changed = idle.clone();
            change(&mut changed);
            if try_open(&changed, cpu).is_ok() {
                idle = changed;
            }
        };
        adopt(|attr| attr.set_config(DUMMY));
        adopt(|attr| attr.set_read_format(read_format::ID | read_format::LOST));
        adopt(|attr| {
            attr.set_flag(AttrFlag::UseClockid, true);
            attr.set_clockid(libc::CLOCK_MONOTONIC);
        });
        let mut side_flags = 0;
        use AttrFlag::{Comm, CommExec, Mmap, Mmap2, Task};
        for flag in [Mmap, Comm, Task, Mmap2, CommExec] {
            let mut attr = idle.clone();
            attr.set_flag(flag, true);
            side_flags |= u64::from(try_open(&attr, cpu).is_ok()) << flag as u32;
        }
        Ok(Basis {
            idle,
            side_flags,
            tracepoints: Vec::new(),
        })
    }

    /// False before Linux 3.18 on ARM.
    pub fn copies_stacks(&self, arch: Arch, cpu: u32) -> bool {
        let mut attr = self.idle.clone();
        attr.set_sample_type(field::REGS_USER | field::STACK_USER);
        attr.set_sample_regs_user(Registers::perf_mask(arch));
        attr.set_sample_stack_user(LARGEST_STACK_COPY);
        try_open(&attr, cpu).is_ok()
    }

    pub fn has_monotonic_clock(&self) -> bool {
        self.idle.flag(AttrFlag::UseClockid)
    }
}

/// One event to sample or count.
#[derive(Clone)]
pub struct Sampled {
    pub name: String,
    /// As the kernel gets it.
    pub attr: Attr,
    pub cpus: Vec<u32>,
    pub tracepoint: Option<Tracepoint>,
    /// How it falls short of the request.
    pub caveats: Vec<String>,
    /// Stays open, since closing a tracepoint's last event takes the kernel some 60 ms.
    probe: Option<Arc<PerfEvent>>,
}

impl Sampled {
    pub fn new(
        request: &EventRequest,
        basis: &Basis,
        call_graph: CallGraph,
        arch: Arch,
        online: &[u32],
    ) -> Result<Sampled> {
        let mut event = Sampled::named(&request.name, request.cpus.clone(), basis, online)?;
        event.set_rate(request.rate);
        event.set_call_graph(call_graph, arch);
        event.fitted_to_permissions()
    }

    /// An event that is only counted.
    pub fn counted(
        name: &str,
        cpus: Option<Vec<u32>>,
        basis: &Basis,
        online: &[u32],
    ) -> Result<Sampled> {
        let mut event = Sampled::named(name, cpus, basis, online)?;
        event.attr.set_sample_type(0);
        event.fitted_to_permissions()
    }

    fn named(name: &str, cpus: Option<Vec<u32>>, basis: &Basis, online: &[u32]) -> Result<Sampled> {
        let cpus = cpus.unwrap_or_else(|| online.to_vec());
        if let Some(cpu) = cpus.iter().find(|cpu| !online.contains(cpu)) {
            bail!("CPU {cpu} is not online; see /sys/devices/system/cpu/online for --cpu");
        }
        let mut event = Sampled {
            name: name.to_owned(),
            attr: basis.idle.clone(),
            cpus,
            tracepoint: None,
            caveats: Vec::new(),
            probe: None,
        };
        event.set_source(split_modifiers(name).0, basis)?;
        Ok(event)
    }

    fn fitted_to_permissions(mut self) -> Result<Sampled> {
        let modifiers = split_modifiers(&self.name).1.to_owned();
        let has = |modifier| modifiers.is_empty() || modifiers.contains(modifier);
        self.set_scope(has('u'), has('k'));

        let mut refused = self.probe().err();
        let may_drop_kernel = modifiers.is_empty() && self.tracepoint.is_none();
        if may_drop_kernel && refused.as_ref().is_some_and(refusal::is_denial) {
            self.set_scope(true, false);
            self.name += ":u";
            refused = self.probe().err();
            self.caveats.push(format!(
                "recording {}: time in the kernel is left out, since it needs root or \
                 kernel.perf_event_paranoid=1",
                self.name
            ));
        }
        if self.attr.samples(field::RAW) && refused.as_ref().is_some_and(refusal::is_denial) {
            self.attr
                .set_sample_type(self.attr.sample_type() & !field::RAW);
            refused = self.probe().err();
            self.caveats.push(format!(
                "recording {} without its fields, which need root",
                self.name
            ));
        }
        if let Some(error) = refused {
            bail!(refusal::of_event(
                &self.name,
                &self.attr,
                Subject::CallingThread,
                &error
            ));
        }
        Ok(self)
    }

    /// The event as the file describes it, where samples have weights and stacks may be unwound.
    pub fn stored(&self, keeps_raw_stacks: bool, side_flags: u64) -> Event {
        let mut attr = self.attr.clone();
        attr.set_flags(attr.flags() | side_flags);
        attr.set_read_format(read_format::ID);
        attr.set_sample_type(attr.sample_type() | field::PERIOD);
        if !keeps_raw_stacks {
            attr.set_sample_type(attr.sample_type() & !(field::REGS_USER | field::STACK_USER));
            attr.set_sample_regs_user(0);
            attr.set_sample_stack_user(0);
            attr.set_flag(AttrFlag::ExcludeCallchainUser, false);
        }
        Event {
            name: self.name.clone(),
            attr,
            ids: Vec::new(),
        }
    }

    fn set_source(&mut self, name: &str, basis: &Basis) -> Result<()> {
        let (kind, config) = match name.split_once(':') {
            Some((event, modifiers)) if event_names::lookup(event).is_some() => {
                bail!("unknown modifier {modifiers:?} in {name:?}; use :u, :k or none")
            }
            Some(_) => {
                let (number, tracepoint) = tracefs::find(name, &basis.tracepoints)?;
                self.tracepoint = Some(tracepoint);
                self.add_fields(field::RAW);
                (event_names::TRACEPOINT, number)
            }
            None => event_names::lookup(name)
                .or_else(|| raw_event(name))
                .with_context(|| {
                    format!("unknown event {name:?}; `frameperf list` has those that exist here")
                })?,
        };
        self.attr.set_kind(kind);
        self.attr.set_config(config);
        Ok(())
    }

    fn set_rate(&mut self, rate: Option<Rate>) {
        let default = match self.tracepoint {
            Some(_) => Rate::Period(1),
            None => Rate::Frequency(DEFAULT_FREQUENCY),
        };
        match rate.unwrap_or(default) {
            Rate::Frequency(frequency) => {
                self.attr.set_flag(AttrFlag::Freq, true);
                let frequency = self.allowed_frequency(frequency);
                self.attr.set_sample_period(frequency);
                self.add_fields(field::PERIOD);
            }
            Rate::Period(period) => {
                self.attr.set_sample_period(period);
                // Asked for the period, the kernel samples every hit of a software event.
                if period == 1 {
                    self.add_fields(field::PERIOD);
                }
            }
        }
    }

    fn allowed_frequency(&mut self, wanted: u64) -> u64 {
        let limit =
            settings::read("perf_event_max_sample_rate").and_then(|it| u64::try_from(it).ok());
        let Some(limit) = limit.filter(|limit| (1..wanted).contains(limit)) else {
            return wanted;
        };
        self.caveats.push(format!(
            "sampling at {limit} Hz, not {wanted}; for more, run `sudo sysctl \
             kernel.perf_event_max_sample_rate={wanted}`"
        ));
        limit
    }

    fn set_call_graph(&mut self, call_graph: CallGraph, arch: Arch) {
        if call_graph != CallGraph::None {
            self.add_fields(field::CALLCHAIN);
        }
        if let CallGraph::Dwarf(size) = call_graph {
            self.add_fields(field::REGS_USER | field::STACK_USER);
            self.attr.set_flag(AttrFlag::ExcludeCallchainUser, true);
            self.attr.set_sample_regs_user(Registers::perf_mask(arch));
            self.attr
                .set_sample_stack_user(size.unwrap_or(LARGEST_STACK_COPY));
        }
    }

    fn set_scope(&mut self, user: bool, kernel: bool) {
        self.attr.set_flag(AttrFlag::ExcludeUser, !user);
        self.attr.set_flag(AttrFlag::ExcludeKernel, !kernel);
        // Recent kernels refuse an ordinary user's call chains without this.
        let drops_kernel_chain = !kernel && self.attr.samples(field::CALLCHAIN);
        self.attr
            .set_flag(AttrFlag::ExcludeCallchainKernel, drops_kernel_chain);
    }

    fn add_fields(&mut self, fields: u64) {
        self.attr.set_sample_type(self.attr.sample_type() | fields);
    }

    /// On a machine with several kinds of core, one that has the event is enough.
    fn probe(&mut self) -> io::Result<()> {
        let mut result = Ok(());
        for &cpu in &self.cpus {
            let opened = PerfEvent::open(&self.attr, Subject::CallingThread, cpu);
            result = opened.map(|it| self.probe = self.tracepoint.is_some().then(|| Arc::new(it)));
            if result.is_ok() {
                break;
            }
        }
        result
    }
}

fn try_open(attr: &Attr, cpu: u32) -> io::Result<()> {
    PerfEvent::open(attr, Subject::CallingThread, cpu).map(drop)
}

pub fn split_modifiers(text: &str) -> (&str, &str) {
    let split = text.rsplit_once(':');
    let is_modifiers = |(_, end): &(_, &str)| matches!(*end, "u" | "k" | "uk" | "ku");
    split.filter(is_modifiers).unwrap_or((text, ""))
}

fn raw_event(name: &str) -> Option<(u32, u64)> {
    let config = u64::from_str_radix(name.strip_prefix('r')?, 16).ok()?;
    Some((event_names::RAW, config))
}
