//! Whether recordings fit into one file, which has one list of events and one kernel.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::attr::{AttrFlag, Event, sample_type as field};
use crate::contents::{BinaryKind, EmbeddedSymbol};
use crate::error::Error;
use crate::reader::Recording;
use crate::record::{CpuMode, FileId, Record};
use crate::sample_set::SampleSet;

pub const KERNEL_PATH: &[u8] = b"[kernel.kallsyms]";
const BASE_FIELDS: u64 =
    field::IP | field::TID | field::TIME | field::ID | field::CPU | field::PERIOD;
const OPTIONAL_FIELDS: u64 = field::CALLCHAIN | field::RAW | field::REGS_USER | field::STACK_USER;
const ID_FIELDS: u64 = field::IDENTIFIER | field::STREAM_ID;

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error(transparent)]
    Read(#[from] Error),
    #[error("cannot write the merged recording")]
    Write(#[from] io::Error),
    #[error("cannot merge {0}; to see them together, give `frameperf report` an -i for each")]
    Incompatible(String),
    #[error("{1:?} repeats samples of {0:?}, which would count twice; give each recording once")]
    Repeated(PathBuf, PathBuf),
}

/// What a first pass learns of an input.
pub struct Survey<'a> {
    pub recording: &'a Recording,
    pub span: Range<u64>,
    /// Each (pid, tid), and each process's main thread.
    pub threads: BTreeSet<(u32, u32)>,
    pub lacks_records: bool,
    samples: SampleSet,
    kernel_start: Option<u64>,
    kernel_build: Option<Vec<u8>>,
    has_kernel_samples: bool,
}

impl<'a> Survey<'a> {
    pub fn of(recording: &'a Recording, warnings: &mut Vec<String>) -> Result<Self, Error> {
        let listed = recording
            .build_ids()
            .iter()
            .find(|it| it.path == KERNEL_PATH);
        let mut survey = Survey {
            recording,
            span: 0..0,
            threads: BTreeSet::new(),
            lacks_records: false,
            samples: SampleSet::default(),
            kernel_start: None,
            kernel_build: listed.map(|it| it.build_id.clone()),
            has_kernel_samples: false,
        };
        let reading = recording.read(|_, record| survey.note(record))?;
        survey.lacks_records = reading.lacks_records;
        let told = reading.warnings.iter();
        warnings.extend(told.map(|it| format!("{:?}: {it}", recording.path())));
        Ok(survey)
    }

    fn note(&mut self, record: &Record) {
        self.samples.add(record);
        record.widen(&mut self.span);
        let (pid, tid) = match record {
            Record::Mmap(mmap) if mmap.path.starts_with(KERNEL_PATH) => {
                if let FileId::BuildId(id) = &mmap.file {
                    self.kernel_build = Some(id.clone());
                }
                self.kernel_start = Some(mmap.start).filter(|&start| start != 0);
                return;
            }
            Record::Mmap(mmap) => (mmap.pid, mmap.pid),
            Record::Comm(comm) => (comm.pid, comm.tid),
            Record::Fork(task) => (task.pid, task.tid),
            Record::Sample(sample) => {
                self.has_kernel_samples |= sample.mode == CpuMode::Kernel;
                (sample.stamp.pid, sample.stamp.tid)
            }
            _ => return,
        };
        if pid != 0 && pid != u32::MAX {
            self.threads.extend([(pid, pid), (pid, tid)]);
        }
    }

    fn kernel_symbols(&self) -> impl Iterator<Item = &EmbeddedSymbol> {
        let binaries = self.recording.binaries().iter();
        binaries
            .filter(|it| it.kind == BinaryKind::Kernel)
            .flat_map(|it| &it.symbols)
    }

    fn is_off_cpu(&self) -> bool {
        self.recording
            .meta()
            .get("trace_offcpu")
            .is_some_and(|it| it == "true")
    }

    fn states(&self) -> (bool, Option<&String>) {
        let mut events = self.recording.events().iter();
        let has_switches = events.any(|it| it.attr.flag(AttrFlag::ContextSwitch));
        (has_switches, self.recording.meta().get("first_state_event"))
    }

    fn difference(&self, other: &Survey) -> Option<String> {
        let events = [self, other].map(|it| it.recording.events());
        let is_same = |(a, b): (&Event, &Event)| {
            let [a, b] = [a, b].map(|it| {
                (
                    &it.name,
                    it.attr.kind(),
                    it.attr.config(),
                    it.attr.sample_regs_user(),
                )
            });
            (a.0, a.1, a.2) == (b.0, b.1, b.2) && (a.3 == b.3 || a.3 == 0 || b.3 == 0)
        };
        let [a, b] = [self, other].map(|it| it.recording.host());
        if events[0].len() != events[1].len() || !events[0].iter().zip(events[1]).all(is_same) {
            let [a, b] = events.map(|all| all.iter().map(|it| &it.name).collect::<Vec<_>>());
            Some(format!(
                "their events or their settings differ ({a:?} and {b:?})"
            ))
        } else if self.is_off_cpu() != other.is_off_cpu() {
            Some("only one traces time off the CPU".to_owned())
        } else if self.states() != other.states() {
            Some("they follow threads on and off their CPUs in different ways".to_owned())
        } else if a.arch != b.arch {
            Some(format!(
                "their architectures differ ({:?} and {:?})",
                a.arch, b.arch
            ))
        } else {
            let matters = self.has_kernel_samples || other.has_kernel_samples;
            (matters && (a.os_release != b.os_release || self.has_other_kernel(other)))
                .then(|| "they come from different kernels, or different boots of one".to_owned())
        }
    }

    fn has_other_kernel(&self, other: &Survey) -> bool {
        let starts = self.kernel_start.zip(other.kernel_start);
        let builds = self.kernel_build.as_ref().zip(other.kernel_build.as_ref());
        let addresses: FxHashMap<_, _> = self
            .kernel_symbols()
            .map(|it| (&it.name, it.address))
            .collect();
        // A few static functions share a name, so one that stayed in place proves the boot.
        let stayed = other
            .kernel_symbols()
            .filter_map(|it| Some(*addresses.get(&it.name)? == it.address));
        starts.is_some_and(|(a, b)| a != b)
            || builds.is_some_and(|(a, b)| a != b)
            || stayed.max() == Some(false)
    }
}

/// The events of the merged file, with every field that some input has and the writer stores.
pub fn common_events(
    surveys: &[Survey],
    warnings: &mut Vec<String>,
) -> Result<Vec<Event>, MergeError> {
    let mut events = surveys
        .first()
        .map_or(Vec::new(), |it| it.recording.events().to_vec());
    for (index, survey) in surveys.iter().enumerate() {
        let path = survey.recording.path();
        for earlier in &surveys[..index] {
            if let Some(why) = earlier.difference(survey) {
                let earlier = earlier.recording.path();
                return Err(MergeError::Incompatible(format!(
                    "{earlier:?} and {path:?}: {why}"
                )));
            }
            if earlier.samples.overlaps(&survey.samples) {
                let earlier = earlier.recording.path();
                return Err(MergeError::Repeated(earlier.into(), path.into()));
            }
        }
        let mut dropped = 0;
        for (merged, own) in events.iter_mut().zip(survey.recording.events()) {
            let (attr, own) = (&mut merged.attr, &own.attr);
            dropped |= own.sample_type() & !(BASE_FIELDS | OPTIONAL_FIELDS | ID_FIELDS);
            attr.set_sample_type(
                BASE_FIELDS | (attr.sample_type() | own.sample_type()) & OPTIONAL_FIELDS,
            );
            attr.set_sample_regs_user(attr.sample_regs_user() | own.sample_regs_user());
            attr.set_flag(AttrFlag::SampleIdAll, true);
            merged.ids.clear();
        }
        if dropped != 0 {
            warnings.push(format!(
                "{path:?}: extra sample fields, such as counters, branches or data addresses, \
                 were left out (sample_type {dropped:#x})"
            ));
        }
    }
    Ok(events)
}
