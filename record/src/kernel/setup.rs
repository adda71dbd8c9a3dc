//! The events and buffers of a recording, fitted to what the kernel grants.

use std::time::Duration;

use anyhow::{Context, Result};
use frameperf_perfdata::{AttrFlag, event_names};
use frameperf_symbols::Arch;

use super::events::{Basis, Sampled};
use super::rings::{self, CpuRings, Outlets};
use super::scheduling::Scheduling;
use super::sources::Sources;
use super::{refusal, settings, sys};
use crate::plan::{CallGraph, EventRequest, LARGEST_STACK_COPY, Plan, Rate};

pub const DWARF_RING: usize = 4 << 20;
const PLAIN_RING: usize = 512 << 10;
pub const SMALLEST_RING: usize = 64 << 10;
/// With room for fewer samples than this, most would be lost.
const FEWEST_SAMPLES: usize = 16;

pub struct Setup {
    pub arch: Arch,
    pub basis: Basis,
    pub sources: Sources,
    /// As granted.
    call_graph: CallGraph,
    pub events: Vec<Sampled>,
    pub outlets: Vec<Outlets>,
    pub scheduling: Option<Scheduling>,
    /// What to tell the user once recording has begun.
    pub caveats: Vec<String>,
}

impl Setup {
    pub fn cpus(&self) -> Vec<u32> {
        self.outlets.iter().map(|it| it.cpu).collect()
    }

    /// The least time in which a CPU fills a ring of `size` bytes. Only clocks have a highest rate.
    pub fn time_to_fill(&self, size: usize) -> Option<Duration> {
        /// Registers, and a chain as long as the kernel walks by default.
        const OTHER_FIELDS: u64 = 1536;
        let clocks = ["cpu-clock", "task-clock"].map(event_names::lookup);
        let bytes_a_second = |Sampled { attr, .. }: &Sampled| {
            let is_clock = clocks.contains(&Some((attr.kind(), attr.config())));
            let bytes = u64::from(attr.sample_stack_user()) + OTHER_FIELDS;
            (is_clock && attr.flag(AttrFlag::Freq))
                .then(|| attr.sample_period().saturating_mul(bytes) as f64)
        };
        let rate: Option<f64> = self.events.iter().map(bytes_a_second).sum();
        Duration::try_from_secs_f64(size as f64 / rate?).ok()
    }

    pub fn new(plan: &Plan) -> Result<(Setup, Vec<CpuRings>)> {
        let (machine, _) = sys::machine_and_release();
        let arch = Arch::from_uname(&machine)
            .with_context(|| format!("cannot record on {machine}; use an x86 or ARM machine"))?;
        let cpus = settings::online_cpus();
        let mut basis = Basis::probe(cpus[0])?;
        basis.tracepoints.clone_from(&plan.tracepoints);
        let mut caveats = Vec::from_iter(settings::resting_cpus_caveat(cpus.len()));
        let mut call_graph = plan.call_graph;
        if matches!(call_graph, CallGraph::Dwarf(_)) && !basis.copies_stacks(arch, cpus[0]) {
            call_graph = CallGraph::FramePointers;
            caveats.push(
                "this kernel cannot copy stacks, so they are walked by frame pointers".into(),
            );
        }
        let requests = plan.events.iter();
        let events = requests.map(|request| Sampled::new(request, &basis, call_graph, arch, &cpus));
        let mut events = events.collect::<Result<Vec<_>>>()?;

        caveats.extend(events.iter().flat_map(|it| it.caveats.clone()));
        caveats.dedup();

        let chosen = plan
            .ring_pages
            .map(|pages| pages.saturating_mul(sys::page_size()));
        let is_dwarf = matches!(call_graph, CallGraph::Dwarf(_));
        let wanted = chosen.unwrap_or(if is_dwarf { DWARF_RING } else { PLAIN_RING });
        let rings = rings::allocate(&basis.idle, &cpus, wanted, chosen.unwrap_or(SMALLEST_RING))?;

        let size = rings[0].samples.size();
        let stack_copy = (size / FEWEST_SAMPLES) as u32;
        if call_graph == CallGraph::Dwarf(None) && stack_copy < LARGEST_STACK_COPY {
            let remedy = if chosen.is_some() {
                "raise -m"
            } else {
                refusal::MORE_LOCKED_MEMORY
            };
            caveats.push(format!(
                "sample buffers are only {} KB, so {stack_copy} bytes of each stack are copied and \
                 more stacks may be cut; {remedy}",
                size >> 10
            ));
            call_graph = CallGraph::Dwarf(Some(stack_copy));
            for event in &mut events {
                event.attr.set_sample_stack_user(stack_copy);
            }
        }
        let setup = Setup {
            arch,
            basis,
            sources: Sources::default(),
            call_graph,
            events,
            outlets: rings.iter().map(CpuRings::outlets).collect::<Result<_>>()?,
            scheduling: None,
            caveats,
        };
        setup.publish_attrs();
        Ok((setup, rings))
    }

    /// How many bytes of a blocked thread's stack to copy. `None` unless that is the recorder's job.
    pub fn snapshot_size(&self) -> Option<usize> {
        self.scheduling.as_ref().filter(|it| it.needs_snapshots)?;
        Some(match self.call_graph {
            CallGraph::None => 0,
            CallGraph::Dwarf(Some(size)) => size as usize,
            CallGraph::Dwarf(None) | CallGraph::FramePointers => LARGEST_STACK_COPY as usize,
        })
    }

    /// Adds the events that tell thread states, without opening any.
    pub fn add_scheduling(&mut self) -> Result<()> {
        let (call_graph, arch, cpus) = (self.call_graph, self.arch, self.cpus());
        let every_hit = |name: &str, basis: &Basis| {
            let request = EventRequest {
                name: name.into(),
                rate: Some(Rate::Period(1)),
                cpus: None,
            };
            Sampled::new(&request, basis, call_graph, arch, &cpus)
        };
        self.scheduling = Some(Scheduling::add(
            &mut self.basis,
            &mut self.events,
            every_hit,
        )?);
        self.publish_attrs();
        Ok(())
    }

    fn publish_attrs(&self) {
        (self.sources).set_attrs(self.events.iter().map(|it| it.attr.clone()).collect());
    }
}
