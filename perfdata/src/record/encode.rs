//! Records to bytes, laid out as the kernel would for the same attr.

use super::parse::{BRANCH_HW_INDEX, counter_words};
use super::raw::{HEADER_SIZE, MAX_SIZE, kind, misc, put_record};
use super::{FileId, MAX_BUILD_ID, Mmap, Record, Sample, StackStatus, Stamp, Task};
use crate::attr::{Attr, AttrFlag, read_format, sample_type as field};
use crate::bytes::{Put, prefix};

/// perf has room for `PATH_MAX` bytes with the NUL.
const MAX_NAME: usize = 4095;
/// Fields after the stack. One zero word is a valid value for each.
const LATE_FIELDS: u64 = field::WEIGHT
    | field::WEIGHT_STRUCT
    | field::DATA_SRC
    | field::TRANSACTION
    | field::REGS_INTR
    | field::PHYS_ADDR
    | field::CGROUP
    | field::DATA_PAGE_SIZE
    | field::CODE_PAGE_SIZE
    | field::AUX;
/// More than all of a sample's fields but its chain, raw data, registers and stack can take.
const FIXED_FIELDS_SIZE: usize = 256;

impl Record<'_> {
    /// Appends the record as one of the event `id`. Whatever would not fit in a record is cut.
    pub(crate) fn encode(&self, attr: &Attr, id: u64, out: &mut Vec<u8>) {
        let stamp = Stamp {
            id,
            ..self.stamp().copied().unwrap_or_default()
        };
        let mut side = |kind, flags, body: &dyn Fn(&mut Vec<u8>)| {
            put_record(out, kind, flags, |out| {
                body(out);
                put_trailer(out, attr, &stamp);
            });
        };
        match self {
            Record::Sample(sample) => {
                put_sample(out, attr, &fitted(attr, Sample { stamp, ..*sample }))
            }
            Record::Mmap(mmap) => {
                let flags = mmap.mode as u16
                    | flag(mmap.is_data, misc::MMAP_DATA)
                    | flag(matches!(mmap.file, FileId::BuildId(_)), misc::MMAP_BUILD_ID);
                side(kind::MMAP2, flags, &|out| put_mmap(out, mmap));
            }
            Record::Comm(comm) => side(kind::COMM, flag(comm.is_exec, misc::COMM_EXEC), &|out| {
                out.put_u64(pair(comm.pid, comm.tid));
                out.put_c_string(prefix(comm.name, MAX_NAME), 8);
            }),
            Record::Fork(task) => side(kind::FORK, 0, &|out| put_task(out, task)),
            Record::Exit(task) => side(kind::EXIT, 0, &|out| put_task(out, task)),
            Record::Switch(switch) => {
                let flags = flag(switch.is_out, misc::SWITCH_OUT)
                    | flag(switch.preempted, misc::SWITCH_PREEMPTED);
                match switch.other {
                    Some((pid, tid)) => side(kind::SWITCH_CPU_WIDE, flags, &|out| {
                        out.put_u64(pair(pid, tid))
                    }),
                    None => side(kind::SWITCH, flags, &|_| {}),
                }
            }
            Record::Lost { count, .. } => side(kind::LOST, 0, &|out| {
                out.put_u64(id);
                out.put_u64(*count);
            }),
            Record::Throttle { .. } => side(kind::THROTTLE, 0, &|out| {
                out.put_u64(stamp.time);
                out.put_u64(id);
                out.put_u64(id);
            }),
            Record::Other { kind, body } => put_record(out, *kind, 0, |out| {
                out.extend_from_slice(prefix(body, MAX_SIZE - HEADER_SIZE));
            }),
        }
    }
}

fn flag(on: bool, bit: u16) -> u16 {
    if on { bit } else { 0 }
}

fn pair(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}

fn put_stamp(out: &mut Vec<u8>, fields: u64, stamp: &Stamp) {
    let mut word = |field: u64, value| out.put_u64_if(fields & field != 0, value);
    word(field::TID, pair(stamp.pid, stamp.tid));
    word(field::TIME, stamp.time);
    word(field::ADDR, 0);
    word(field::ID, stamp.id);
    word(field::STREAM_ID, stamp.id);
    word(field::CPU, stamp.cpu.into());
}

fn put_trailer(out: &mut Vec<u8>, attr: &Attr, stamp: &Stamp) {
    if attr.flag(AttrFlag::SampleIdAll) {
        put_stamp(out, attr.sample_type() & !field::ADDR, stamp);
        out.put_u64_if(attr.samples(field::IDENTIFIER), stamp.id);
    }
}

/// The sample without what `attr` leaves out, and without what a record has no room for.
fn fitted<'a>(attr: &Attr, mut sample: Sample<'a>) -> Sample<'a> {
    let registers = attr.sample_regs_user().count_ones() as usize;
    if sample.regs.len() != registers {
        sample.regs_abi = 0;
    }
    let mut room = MAX_SIZE - FIXED_FIELDS_SIZE - 8 * registers;
    let mut fit = |field, bytes: &'a [u8]| {
        let kept = prefix(bytes, if attr.samples(field) { room } else { 0 });
        room -= kept.len().next_multiple_of(8);
        kept
    };
    sample.raw = fit(field::RAW, sample.raw);
    let chain = crate::Words::new(fit(field::CALLCHAIN, sample.callchain.as_bytes()));
    if attr.samples(field::CALLCHAIN) && chain.len() < sample.callchain.len() {
        sample.status = StackStatus::Cut;
    }
    sample.callchain = chain;
    sample.stack = fit(field::STACK_USER, sample.stack);
    sample
}

fn put_sample(out: &mut Vec<u8>, attr: &Attr, sample: &Sample) {
    let flags = sample.mode as u16 | (sample.status as u16) << misc::STACK_STATUS_SHIFT;
    put_record(out, kind::SAMPLE, flags, |out| {
        out.put_u64_if(attr.samples(field::IDENTIFIER), sample.stamp.id);
        out.put_u64_if(attr.samples(field::IP), sample.ip);
        put_stamp(out, attr.sample_type(), &sample.stamp);
        out.put_u64_if(attr.samples(field::PERIOD), sample.period);
        if attr.samples(field::READ) {
            let (once, each) = counter_words(attr.read_format());
            let is_group = attr.read_format() & read_format::GROUP != 0;
            put_zero_words(out, once + if is_group { 1 } else { each });
        }
        out.put_u64_if(
            attr.samples(field::CALLCHAIN),
            sample.callchain.len() as u64,
        );
        out.extend_from_slice(sample.callchain.as_bytes());
        if attr.samples(field::RAW) {
            let len = (4 + sample.raw.len()).next_multiple_of(8) - 4;
            out.put_u32(len as u32);
            out.put_padded(sample.raw, len);
        }
        if attr.samples(field::BRANCH_STACK) {
            out.put_u64(0);
            out.put_u64_if(attr.branch_sample_type() & BRANCH_HW_INDEX != 0, 0);
        }
        if attr.samples(field::REGS_USER) {
            out.put_u64(sample.regs_abi);
            if sample.regs_abi != 0 {
                out.extend_from_slice(sample.regs.as_bytes());
            }
        }
        if attr.samples(field::STACK_USER) {
            let len = sample.stack.len().next_multiple_of(8);
            out.put_u64(len as u64);
            out.put_padded(sample.stack, len);
            out.put_u64_if(len != 0, sample.stack.len() as u64);
        }
        put_zero_words(out, (attr.sample_type() & LATE_FIELDS).count_ones().into());
    });
}

fn put_zero_words(out: &mut Vec<u8>, count: u64) {
    out.put_padded(&[], 8 * count as usize);
}

fn put_mmap(out: &mut Vec<u8>, mmap: &Mmap) {
    out.put_u64(pair(mmap.pid, mmap.tid));
    out.put_u64(mmap.start);
    out.put_u64(mmap.len);
    out.put_u64(mmap.file_offset);
    match &mmap.file {
        FileId::Unknown => put_zero_words(out, 3),
        FileId::Inode {
            major,
            minor,
            inode,
            generation,
        } => {
            out.put_u64(pair(*major, *minor));
            out.put_u64(*inode);
            out.put_u64(*generation);
        }
        FileId::BuildId(id) => {
            let id = prefix(id, MAX_BUILD_ID);
            out.put_u32(id.len() as u32);
            out.put_padded(id, MAX_BUILD_ID);
        }
    }
    out.put_u64(pair(mmap.prot, mmap.flags));
    out.put_c_string(prefix(mmap.path, MAX_NAME), 8);
}

fn put_task(out: &mut Vec<u8>, task: &Task) {
    out.put_u64(pair(task.pid, task.parent_pid));
    out.put_u64(pair(task.tid, task.parent_tid));
    out.put_u64(task.stamp.time);
}
