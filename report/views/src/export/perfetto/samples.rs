//! One event's samples. A stack, and all that it names, comes with the first sample that has it.

use std::io;

use frameperf_analysis::Selected;
use frameperf_profile::{
    Completeness, Function, Id, Library, Location, Numbering, Origin, Profile, Stack,
};
use rustc_hash::FxHashMap;

use super::proto::{self, Packets};
use crate::escape::plain;
use crate::export::id_of;

pub fn write(
    selected: &Selected,
    sequence: u32,
    lost: u64,
    packets: &mut Packets,
) -> io::Result<()> {
    let profile = selected.profile;
    let Some(first) = selected.samples().next() else {
        return Ok(());
    };
    let packet = |time| proto::Packet {
        timestamp: Some(time),
        sequence,
        sequence_flags: proto::NEEDS_STATE,
        ..proto::Packet::default()
    };
    let event = &selected.event_table()[first.event];
    let timebase = proto::Timebase {
        counter: event.counts_time.then_some(proto::SW_CPU_CLOCK),
        name: plain(&event.name),
    };
    packets.put(proto::Packet {
        sequence_flags: proto::STATE_CLEARED,
        defaults: Some(proto::Defaults {
            sample: proto::SampleDefaults { timebase },
        }),
        ..packet(first.time.0)
    })?;
    if lost > 0 {
        packets.put(proto::Packet {
            sample: Some(proto::Sample {
                cpu: cpu_number(first.cpu),
                records_lost: Some(lost),
                ..proto::Sample::default()
            }),
            ..packet(first.time.0)
        })?;
    }

    let mut interner = Interner::default();
    let mut counts: FxHashMap<u32, u64> = FxHashMap::default();
    for sample in selected.samples() {
        let (thread, cpu) = (&profile.threads[sample.thread], cpu_number(sample.cpu));
        let count = counts.entry(cpu).or_default();
        *count = count.saturating_add(sample.weight);
        let leaf = profile.function_at(profile.stacks[sample.stack].location);
        let (callstack, interned) = interner.stack(profile, sample.stack);
        let sample_message = proto::Sample {
            cpu,
            pid: Some(thread.pid.0),
            tid: Some(thread.tid.0),
            callstack_iid: Some(callstack),
            cpu_mode: Some(match profile.libraries[leaf.library].origin {
                Origin::Kernel => proto::MODE_KERNEL,
                _ => proto::MODE_USER,
            }),
            timebase_count: Some(*count),
            unwind_error: match sample.completeness {
                Completeness::Cut => Some(proto::UNWIND_ERROR_UNKNOWN),
                Completeness::Broken => Some(proto::UNWIND_ERROR_INVALID_MAP),
                _ => None,
            },
            records_lost: None,
        };
        packets.put(proto::Packet {
            interned,
            sample: Some(sample_message),
            ..packet(sample.time.0)
        })?;
    }
    Ok(())
}

/// Counts are kept by CPU, so a sample that names none goes to the first.
fn cpu_number(cpu: u16) -> u32 {
    if cpu == u16::MAX { 0 } else { cpu.into() }
}

#[derive(Default)]
struct Interner {
    stacks: Numbering<Id<Stack>>,
    frames: Numbering<Id<Location>>,
    functions: Numbering<Id<Function>>,
    libraries: Numbering<Id<Library>>,
    path_parts: Numbering<String>,
    source_files: Numbering<Id<String>>,
    unsent: proto::Interned,
}

impl Interner {
    /// A stack's id, and what the reader does not know of it yet.
    fn stack(&mut self, profile: &Profile, stack: Id<Stack>) -> (u64, Option<proto::Interned>) {
        let (iid, is_new) = id_of(&mut self.stacks, stack);
        if !is_new {
            return (iid, None);
        }
        let frames = profile.walk(stack).map(|it| self.frame(profile, it));
        let mut frame_ids: Vec<u64> = frames.collect();
        frame_ids.reverse();
        (self.unsent.callstacks).push(proto::Callstack { iid, frame_ids });
        (iid, Some(std::mem::take(&mut self.unsent)))
    }

    fn frame(&mut self, profile: &Profile, id: Id<Location>) -> u64 {
        let (iid, is_new) = id_of(&mut self.frames, id);
        if !is_new {
            return iid;
        }
        let (location, function) = (&profile.locations[id], profile.function_at(id));
        let (function_name_id, is_new) = id_of(&mut self.functions, location.function);
        if is_new {
            (self.unsent.function_names).push(text(function_name_id, function.name()));
        }
        let source_path_id = location.line.map(|line| {
            let (iid, is_new) = id_of(&mut self.source_files, line.file);
            if is_new {
                (self.unsent.source_paths).push(text(iid, &profile.source_files[line.file]));
            }
            iid
        });
        let mapping_id = self.mapping(profile, function.library);
        self.unsent.frames.push(proto::StackFrame {
            iid,
            function_name_id,
            mapping_id,
            address: location.address.0,
            source_path_id,
            line: location.line.map(|it| it.line),
        });
        iid
    }

    fn mapping(&mut self, profile: &Profile, id: Id<Library>) -> u64 {
        let (iid, is_new) = id_of(&mut self.libraries, id);
        if !is_new {
            return iid;
        }
        let library = &profile.libraries[id];
        let parts = library.path.split('/').filter(|part| !part.is_empty());
        let path_ids = parts.map(|part| {
            let (iid, is_new) = id_of(&mut self.path_parts, part.to_owned());
            if is_new {
                self.unsent.mapping_paths.push(text(iid, part));
            }
            iid
        });
        let path_ids = path_ids.collect();
        let build_id = library.build_id.as_ref().map(|it| it.as_bytes().to_vec());
        self.unsent.build_ids.push(proto::Text {
            iid,
            bytes: build_id.unwrap_or_default(),
        });
        self.unsent.mappings.push(proto::Mapping {
            iid,
            build_id: iid,
            path_ids,
        });
        iid
    }
}

fn text(iid: u64, text: &str) -> proto::Text {
    let bytes = plain(text).into_bytes();
    proto::Text { iid, bytes }
}
