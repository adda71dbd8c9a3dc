//! Bytes to records, without copying.

use super::raw::{RawRecord, kind, misc};
use super::{
    Comm, Counters, CpuMode, FileId, MAX_BUILD_ID, Mmap, Record, Sample, StackStatus, Stamp,
    Switch, Task,
};
use crate::attr::{Attr, AttrFlag, read_format, sample_type as field};
use crate::bytes::{Cursor, Words, prefix, until_nul};
use crate::error::Error;

pub(super) const BRANCH_HW_INDEX: u64 = 1 << 17;
const BRANCH_COUNTERS: u64 = 1 << 19;
const PROT_READ: u32 = 1;
const PROT_EXEC: u32 = 4;

impl<'a> Record<'a> {
    /// Parses the record at the start of `bytes`, which `attr` lays out.
    #[inline]
    pub fn parse(attr: &Attr, bytes: &'a [u8]) -> Result<Record<'a>, Error> {
        let record = RawRecord::first_of(bytes).and_then(|raw| Record::from_raw(attr, raw));
        record.ok_or_else(|| Error::ShortRecord {
            kind: Cursor(bytes).u32().unwrap_or(0),
        })
    }

    #[inline]
    pub(crate) fn from_raw(attr: &Attr, raw: RawRecord<'a>) -> Option<Record<'a>> {
        match raw.kind {
            kind::SAMPLE => sample(attr, raw).map(Record::Sample),
            kind::FIRST_OF_TOOLS.. => Some(Record::Other {
                kind: raw.kind,
                body: raw.body,
            }),
            _ => side_record(attr, raw),
        }
    }
}

impl RawRecord<'_> {
    /// The trailer of a record of the kernel's other than a sample.
    pub fn trailer(&self, attr: &Attr) -> Option<Stamp> {
        split_trailer(attr, self.body).map(|(_, stamp)| stamp)
    }

    /// The time alone, for sorting. `attr` must sample it.
    #[inline]
    pub fn time(&self, attr: &Attr) -> Option<u64> {
        match self.kind {
            kind::SAMPLE => {
                let before = attr.sample_type() & (field::IDENTIFIER | field::IP | field::TID);
                Words::new(self.body).get(before.count_ones() as usize)
            }
            kind::FIRST_OF_TOOLS.. => None,
            _ => self.trailer(attr).map(|stamp| stamp.time),
        }
    }
}

fn side_record<'a>(attr: &Attr, raw: RawRecord<'a>) -> Option<Record<'a>> {
    let (mut body, mut stamp) = split_trailer(attr, raw.body)?;
    let flag = |bit| raw.misc & bit != 0;
    Some(match raw.kind {
        kind::MMAP | kind::MMAP2 => Record::Mmap(mmap(raw, body, stamp)?),
        kind::COMM => Record::Comm(Comm {
            stamp,
            pid: body.u32()?,
            tid: body.u32()?,
            is_exec: flag(misc::COMM_EXEC),
            name: until_nul(body.0),
        }),
        kind::FORK => Record::Fork(task(body, stamp)?),
        kind::EXIT => Record::Exit(task(body, stamp)?),
        kind::SWITCH | kind::SWITCH_CPU_WIDE => Record::Switch(Switch {
            stamp,
            is_out: flag(misc::SWITCH_OUT),
            preempted: flag(misc::SWITCH_PREEMPTED),
            other: match raw.kind {
                kind::SWITCH => None,
                _ => Some((body.u32()?, body.u32()?)),
            },
        }),
        kind::LOST => {
            stamp.id = body.u64()?;
            Record::Lost {
                stamp,
                count: body.u64()?,
            }
        }
        kind::LOST_SAMPLES => Record::Lost {
            stamp,
            count: body.u64()?,
        },
        kind::THROTTLE => Record::Throttle { stamp },
        kind => Record::Other {
            kind,
            body: raw.body,
        },
    })
}

#[inline]
fn cpu_mode(flags: u16) -> CpuMode {
    match flags & misc::CPU_MODE {
        0 => CpuMode::Unknown,
        1 => CpuMode::Kernel,
        2 => CpuMode::User,
        _ => CpuMode::Other,
    }
}

#[inline]
fn stack_status(flags: u16) -> StackStatus {
    match (flags >> misc::STACK_STATUS_SHIFT) & 3 {
        0 => StackStatus::Unknown,
        1 => StackStatus::Whole,
        2 => StackStatus::Joined,
        _ => StackStatus::Cut,
    }
}

/// The fields that samples and trailers share. Only samples have an address among them.
#[inline]
fn stamp(fields: u64, body: &mut Cursor) -> Option<Stamp> {
    let mut word = |field: u64| body.u64_if(fields & field != 0);
    let thread = word(field::TID)?;
    let time = word(field::TIME)?;
    word(field::ADDR)?;
    let id = word(field::ID)?;
    word(field::STREAM_ID)?;
    let cpu = word(field::CPU)? as u32;
    Some(Stamp {
        pid: thread as u32,
        tid: (thread >> 32) as u32,
        time,
        id,
        cpu,
    })
}

fn split_trailer<'a>(attr: &Attr, body: &'a [u8]) -> Option<(Cursor<'a>, Stamp)> {
    if !attr.flag(AttrFlag::SampleIdAll) {
        return Some((Cursor(body), Stamp::default()));
    }
    let fields = attr.sample_type()
        & (field::TID
            | field::TIME
            | field::ID
            | field::STREAM_ID
            | field::CPU
            | field::IDENTIFIER);
    let (body, trailer) = body.split_at(body.len().checked_sub(8 * fields.count_ones() as usize)?);
    let mut trailer = Cursor(trailer);
    let mut stamp = stamp(fields, &mut trailer)?;
    if attr.samples(field::IDENTIFIER) {
        stamp.id = trailer.u64()?;
    }
    Some((Cursor(body), stamp))
}

/// The fields after the stack are of no use here, and need no stepping over.
#[inline]
fn sample<'a>(attr: &Attr, raw: RawRecord<'a>) -> Option<Sample<'a>> {
    let mut body = Cursor(raw.body);
    let identifier = body.u64_if(attr.samples(field::IDENTIFIER))?;
    let mut sample = Sample {
        ip: body.u64_if(attr.samples(field::IP))?,
        stamp: stamp(attr.sample_type(), &mut body)?,
        mode: cpu_mode(raw.misc),
        status: stack_status(raw.misc),
        ..Sample::default()
    };
    if attr.samples(field::IDENTIFIER) {
        sample.stamp.id = identifier;
    }
    sample.period = if attr.samples(field::PERIOD) {
        body.u64()?
    } else if attr.flag(AttrFlag::Freq) {
        1
    } else {
        attr.sample_period().max(1)
    };
    if attr.samples(field::READ) {
        sample.counters = counters(attr.read_format(), &mut body)?;
    }
    if attr.samples(field::CALLCHAIN) {
        let count = body.u64()?;
        sample.callchain = body.words(count)?;
    }
    if attr.samples(field::RAW) {
        sample.raw = body.sized()?;
    }
    if attr.samples(field::BRANCH_STACK) {
        skip_branches(attr.branch_sample_type(), &mut body)?;
    }
    sample.regs_abi = body.u64_if(attr.samples(field::REGS_USER))?;
    if sample.regs_abi != 0 {
        sample.regs = body.words(attr.sample_regs_user().count_ones().into())?;
    }
    let stack_size = body.u64_if(attr.samples(field::STACK_USER))?;
    if stack_size != 0 {
        let copy = body.take(stack_size)?;
        sample.stack = &copy[..body.u64()?.min(stack_size) as usize];
    }
    Some(sample)
}

/// How many words a READ field has once, and how many for each counter.
pub(super) fn counter_words(format: u64) -> (u64, u64) {
    let times = format & (read_format::TOTAL_TIME_ENABLED | read_format::TOTAL_TIME_RUNNING);
    let extras = format & (read_format::ID | read_format::LOST);
    (
        times.count_ones().into(),
        1 + u64::from(extras.count_ones()),
    )
}

fn counters<'a>(format: u64, body: &mut Cursor<'a>) -> Option<Counters<'a>> {
    let (times, each) = counter_words(format);
    // A group's times come before its values; a lone counter's, between its value and its id.
    let (words, stride, to_id) = if format & read_format::GROUP != 0 {
        let count = body.u64()?;
        body.words(times)?;
        (body.words(count.checked_mul(each)?)?, each, 1)
    } else {
        (body.words(times + each)?, times + each, 1 + times)
    };
    if words.is_empty() || format & read_format::ID == 0 {
        return Some(Counters::default());
    }
    Some(Counters {
        words,
        stride: stride as u8,
        to_id: to_id as u8,
    })
}

fn skip_branches(branch_type: u64, body: &mut Cursor) -> Option<()> {
    let branches = body.u64()?;
    body.u64_if(branch_type & BRANCH_HW_INDEX != 0)?;
    let each = 3 + u64::from(branch_type & BRANCH_COUNTERS != 0);
    body.words(branches.checked_mul(each)?)?;
    Some(())
}

fn mmap<'a>(raw: RawRecord, mut body: Cursor<'a>, stamp: Stamp) -> Option<Mmap<'a>> {
    let is_data = raw.misc & misc::MMAP_DATA != 0;
    let mut mmap = Mmap {
        stamp,
        mode: cpu_mode(raw.misc),
        pid: body.u32()?,
        tid: body.u32()?,
        start: body.u64()?,
        len: body.u64()?,
        file_offset: body.u64()?,
        prot: if is_data {
            PROT_READ
        } else {
            PROT_READ | PROT_EXEC
        },
        is_data,
        ..Mmap::default()
    };
    if raw.kind == kind::MMAP2 {
        mmap.file = file_id(raw.misc, body.array()?)?;
        mmap.prot = body.u32()?;
        mmap.flags = body.u32()?;
    }
    mmap.path = until_nul(body.0);
    Some(mmap)
}

fn file_id(flags: u16, bytes: [u8; 4 + MAX_BUILD_ID]) -> Option<FileId> {
    if bytes.iter().all(|&byte| byte == 0) {
        return Some(FileId::Unknown);
    }
    if flags & misc::MMAP_BUILD_ID != 0 {
        return Some(FileId::BuildId(
            prefix(&bytes[4..], bytes[0].into()).to_vec(),
        ));
    }
    let mut fields = Cursor(&bytes);
    Some(FileId::Inode {
        major: fields.u32()?,
        minor: fields.u32()?,
        inode: fields.u64()?,
        generation: fields.u64()?,
    })
}

fn task(mut body: Cursor, stamp: Stamp) -> Option<Task> {
    Some(Task {
        stamp,
        pid: body.u32()?,
        parent_pid: body.u32()?,
        tid: body.u32()?,
        parent_tid: body.u32()?,
    })
}
