//! `frameperf dump`: a recording's header, events, features and records, as they are stored.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use frameperf_import::command_line;
use frameperf_perfdata::{
    FileId, Record, Recording, Sample, Span, StoredRecord, Task, context, feature_name, record_name,
};
use frameperf_symbols::printable;

use crate::input::PrivacyArgs;
use crate::{messages, output, progress};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf dump --no-records
  frameperf dump -i run/perf.data | grep mmap")]
pub struct Args {
    /// The recording to read, or - for standard input
    #[arg(short, long, value_name = "FILE", default_value = "perf.data")]
    input: PathBuf,
    /// The same as -i
    #[arg(value_name = "FILE", conflicts_with = "input")]
    file: Option<PathBuf>,
    /// Write to FILE instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Stop before the records
    #[arg(long)]
    no_records: bool,
    #[command(flatten)]
    privacy: PrivacyArgs,
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        let path = self.file.as_ref().unwrap_or(&self.input);
        let recording = progress::during("reading", || Recording::open(path))?;
        let mut warnings = Vec::new();
        // A dump has the kernel's real addresses, and the program's registers.
        output::write_private(self.output.as_deref(), |out| {
            write_header(out, &recording)?;
            write_contents(out, &recording, self.privacy.show_arguments)?;
            write_binaries(out, &recording)?;
            warnings = recording.inspect(|stored| match self.no_records {
                true => Ok(()),
                false => write_record(out, &recording, stored),
            })?;
            Ok(())
        })?;
        warnings.iter().for_each(messages::warning);
        Ok(0)
    }
}

fn text(string: &str) -> String {
    printable(string.as_bytes()).into_owned()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn place(span: Span) -> String {
    format!("{} bytes at {}", span.size, span.offset)
}

fn identity(file: &FileId) -> String {
    match file {
        FileId::Unknown => String::new(),
        FileId::BuildId(id) => format!(", mapped by build-id {}", hex(id)),
        FileId::Inode {
            major,
            minor,
            inode,
            generation,
        } => {
            format!(", device {major}:{minor}, inode {inode}, generation {generation}")
        }
    }
}

fn write_header(out: &mut dyn Write, recording: &Recording) -> io::Result<()> {
    let header = recording.header();
    writeln!(out, "written by: {}", recording.dialect())?;
    writeln!(out, "events: {}", place(header.events))?;
    writeln!(out, "data: {}", place(header.data))?;
    let callers = match recording.callers_are_return_addresses() {
        true => "return addresses",
        false => "moved into the call",
    };
    writeln!(out, "callers: {callers}")?;
    for (index, event) in recording.events().iter().enumerate() {
        writeln!(out, "event {index}: {}", text(&event.name))?;
        writeln!(out, "  {:?}\n  ids {:?}", event.attr, event.ids)?;
    }
    for bit in header.features() {
        let name = feature_name(bit).unwrap_or("unknown");
        let span = recording.features().get(&bit);
        let place = span.map_or("not in the file".to_owned(), |&span| place(span));
        writeln!(out, "feature {bit} ({name}): {place}")?;
    }
    Ok(())
}

fn write_contents(
    out: &mut dyn Write,
    recording: &Recording,
    shows_arguments: bool,
) -> io::Result<()> {
    let host = recording.host();
    writeln!(out, "arch: {}", text(&host.arch))?;
    writeln!(out, "os release: {}", text(&host.os_release))?;
    if host.cpus != 0 {
        writeln!(out, "cpus: {}", host.cpus)?;
    }
    writeln!(out, "cmdline: {}", command_line(recording, shows_arguments))?;
    for (key, value) in recording.meta() {
        for line in value.lines() {
            writeln!(out, "meta {}: {}", text(key), text(line))?;
        }
    }
    if let Some(stats) = recording.stats() {
        writeln!(
            out,
            "totals: samples {}, lost in kernel {}, dropped by recorder {}, \
             lost side records {}, shortened stacks {}, throttles {}",
            stats.samples,
            stats.lost_in_kernel,
            stats.dropped_by_recorder,
            stats.lost_side_records,
            stats.shortened_stacks,
            stats.throttles
        )?;
    }
    for tracepoint in recording.tracepoints() {
        writeln!(out, "tracepoint of {}:", text(&tracepoint.system))?;
        for line in tracepoint.format.lines() {
            writeln!(out, "  {}", text(&line.replace('\t', " ")))?;
        }
    }
    if let Some(kallsyms) = recording.kallsyms() {
        writeln!(out, "kallsyms: {} bytes", kallsyms.len())?;
    }
    for (kind, bytes) in recording.all_attachments() {
        writeln!(out, "attachment {}: {} bytes", text(kind), bytes.len())?;
    }
    Ok(())
}

fn write_binaries(out: &mut dyn Write, recording: &Recording) -> io::Result<()> {
    for entry in recording.build_ids() {
        let (id, path) = (hex(&entry.build_id), printable(&entry.path));
        writeln!(out, "build-id {id}: {path}")?;
    }
    for binary in recording.binaries() {
        let (path, file) = (printable(&binary.path), identity(&binary.file));
        writeln!(out, "binary {path}: {:?}{file}", binary.kind)?;
        for offset in recording.dex_offsets(&binary.path) {
            writeln!(out, "  dex file at {offset:#x}")?;
        }
        for segment in &binary.segments {
            let (address, offset) = (segment.address, segment.file_offset);
            writeln!(out, "  segment {address:#x} at file offset {offset:#x}")?;
        }
        for symbol in &binary.symbols {
            let (address, size, name) = (symbol.address, symbol.size, printable(&symbol.name));
            writeln!(out, "  symbol {address:#x}, size {size}: {name}")?;
        }
    }
    Ok(())
}

fn write_record(
    out: &mut dyn Write,
    recording: &Recording,
    stored: &StoredRecord,
) -> io::Result<()> {
    let name = record_name(stored.kind).unwrap_or("unknown");
    write!(
        out,
        "record {name} (type {}): {}",
        stored.kind,
        place(stored.span)
    )?;
    let (Some(event), Some(record)) = (stored.event, &stored.record) else {
        let why = match stored.event {
            Some(_) => "with missing fields",
            None => "of no known event",
        };
        return writeln!(out, ", {why}");
    };
    if let Some(stamp) = record.stamp() {
        let (pid, tid) = (stamp.pid as i32, stamp.tid as i32);
        write!(
            out,
            ", time {}, pid {pid}, tid {tid}, cpu {}",
            stamp.time, stamp.cpu
        )?;
    }
    writeln!(out)?;
    match record {
        Record::Sample(sample) => write_sample(out, &recording.events()[event].name, sample),
        Record::Mmap(mmap) => writeln!(
            out,
            "  pid {}, start {:#x}, length {:#x}, file offset {:#x}, prot {:#x}{}: {}",
            mmap.pid as i32,
            mmap.start,
            mmap.len,
            mmap.file_offset,
            mmap.prot,
            identity(&mmap.file),
            printable(mmap.path)
        ),
        Record::Comm(comm) => {
            let exec = if comm.is_exec { ", exec" } else { "" };
            writeln!(
                out,
                "  pid {}, tid {}{exec}: {}",
                comm.pid,
                comm.tid,
                printable(comm.name)
            )
        }
        Record::Fork(task) | Record::Exit(task) => {
            let Task {
                pid,
                tid,
                parent_pid,
                parent_tid,
                ..
            } = task;
            writeln!(
                out,
                "  pid {pid}, tid {tid}, parent pid {parent_pid}, parent tid {parent_tid}"
            )
        }
        Record::Switch(switch) => {
            let direction = if switch.is_out { "out" } else { "in" };
            let why = if switch.preempted { ", preempted" } else { "" };
            let other = switch
                .other
                .map(|(pid, tid)| format!(", other pid {pid}, tid {tid}"));
            writeln!(out, "  {direction}{why}{}", other.unwrap_or_default())
        }
        Record::Lost { count, .. } => writeln!(out, "  count {count}"),
        Record::Throttle { .. } | Record::Other { .. } => Ok(()),
    }
}

fn write_sample(out: &mut dyn Write, event: &str, sample: &Sample) -> io::Result<()> {
    writeln!(
        out,
        "  {}, period {}, ip {:#x}, mode {:?}, stack status {:?}",
        printable(event.as_bytes()),
        sample.period,
        sample.ip,
        sample.mode,
        sample.status
    )?;
    for (id, total) in sample.counters.iter() {
        writeln!(out, "  counter {id}: {total}")?;
    }
    for address in sample.callchain.iter() {
        match address {
            context::KERNEL => writeln!(out, "    kernel:")?,
            context::USER_DEFERRED => writeln!(out, "    user, deferred with cookie:")?,
            context::USER => writeln!(out, "    user:")?,
            _ => writeln!(out, "    {address:#x}")?,
        }
    }
    if !sample.raw.is_empty() {
        writeln!(out, "  raw {}", hex(sample.raw))?;
    }
    if sample.regs_abi != 0 {
        writeln!(
            out,
            "  registers (abi {}) {:?}",
            sample.regs_abi, sample.regs
        )?;
    }
    if !sample.stack.is_empty() {
        writeln!(out, "  stack copy of {} bytes", sample.stack.len())?;
    }
    Ok(())
}
