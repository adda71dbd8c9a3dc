//! Joins recordings of the same events into one file.
//!
//! The inputs follow one another in time. Each binary gets an identity that only the same build
//! shares, and each reused process id starts afresh, so that no input lends another its names.

mod binaries;
mod checks;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::ops::Range;

use self::binaries::Binaries;
use self::checks::Survey;
use crate::attr::Event;
use crate::bytes::{Put, Words};
use crate::contents::{LACKS_RECORDS_KEY, RecordStats};
use crate::reader::{KALLSYMS_ATTACHMENT, Recording};
use crate::record::{Comm, Record, Sample, Stamp, context};
use crate::writer::Writer;

/// The name with which a merged file makes readers forget an earlier input's thread of the same id.
pub const REUSED_THREAD: &[u8] = b"unknown";

pub use self::checks::MergeError;

/// Inputs that are known to fit into one file. Attachments are left to the caller, who knows
/// which of them hold times.
pub struct Merger<'a> {
    surveys: Vec<Survey<'a>>,
    events: Vec<Event>,
    pub warnings: Vec<String>,
}

/// By pid, the time at which the merged file begins a program that its input begins at no time.
pub type ProgramStarts = BTreeMap<u32, u64>;

impl<'a> Merger<'a> {
    pub fn new(inputs: &'a [Recording]) -> Result<Self, MergeError> {
        let mut warnings = Vec::new();
        let surveys = inputs.iter().map(|it| Survey::of(it, &mut warnings));
        let surveys = surveys.collect::<Result<Vec<_>, _>>()?;
        let events = checks::common_events(&surveys, &mut warnings)?;
        Ok(Self {
            surveys,
            events,
            warnings,
        })
    }

    /// For each input, the time that its records span.
    pub fn spans(&self) -> impl Iterator<Item = Range<u64>> {
        self.surveys.iter().map(|it| it.span.clone())
    }

    /// Writes into `file`, which must be empty. `shifts` move each input later, and must keep
    /// their spans apart. The writer is returned unfinished.
    pub fn write(
        &self,
        file: File,
        shifts: &[u64],
    ) -> Result<(Writer, Vec<ProgramStarts>), MergeError> {
        let mut writer = Writer::new(file, &self.events)?;
        describe(&self.surveys, &mut writer)?;
        let mut order = Vec::from_iter(self.surveys.iter().zip(shifts).enumerate());
        order.sort_by_key(|(_, (survey, shift))| survey.span.start.saturating_add(**shift));
        let (mut binaries, mut threads) = (Binaries::default(), BTreeSet::new());
        let mut programs = vec![ProgramStarts::new(); order.len()];
        let mut end = 0;
        for (number, (index, (survey, &shift))) in order.into_iter().enumerate() {
            let (time, programs) = (
                survey.span.start.saturating_add(shift).max(end),
                &mut programs[index],
            );
            for &(pid, tid) in survey.threads.intersection(&threads) {
                let stamp = Stamp {
                    pid,
                    tid,
                    time,
                    ..Stamp::default()
                };
                let (is_exec, name) = (pid == tid, REUSED_THREAD);
                writer.write(
                    0,
                    &Record::Comm(Comm {
                        stamp,
                        pid,
                        tid,
                        is_exec,
                        name,
                    }),
                )?;
                programs.insert(pid, time);
            }
            threads.extend(&survey.threads);
            binaries.begin(number, survey.recording);
            let last = copy_records(
                survey.recording,
                time,
                shift,
                &mut binaries,
                programs,
                &mut writer,
            )?;
            end = last.saturating_add(1);
        }
        for binary in binaries.finish() {
            writer.add_binary(binary)?;
        }
        Ok((writer, programs))
    }
}

/// Where inputs disagree on the host or on a meta entry, the first wins.
fn describe(surveys: &[Survey], writer: &mut Writer) -> io::Result<()> {
    let mut kernel_names = BTreeSet::new();
    let mut totals: Option<RecordStats> = None;
    for input in surveys.iter().rev().map(|it| it.recording) {
        writer.set_host(input.host())?;
        // The time at which states began is true of its own input alone.
        let is_shared = |key: &str| !matches!(key, "record_stat" | "thread_states_since");
        for (key, value) in input.meta().iter().filter(|(key, _)| is_shared(key)) {
            writer.set_meta(key, value)?;
        }
        writer.set_tracepoints(input.tracepoints().to_vec());
        kernel_names.extend(input.kallsyms());
        if let Some(stats) = input.stats() {
            totals.get_or_insert_default().add(stats);
        }
    }
    for text in kernel_names {
        writer.add_attachment(KALLSYMS_ATTACHMENT, text)?;
    }
    if surveys.iter().any(|it| it.lacks_records) {
        writer.set_meta(LACKS_RECORDS_KEY, "true")?;
    }
    totals.map_or(Ok(()), |totals| writer.set_stats(&totals))
}

/// Returns the last record's new time.
fn copy_records(
    input: &Recording,
    start: u64,
    shift: u64,
    binaries: &mut Binaries,
    programs: &mut ProgramStarts,
    writer: &mut Writer,
) -> Result<u64, MergeError> {
    let arch = &input.host().arch;
    // On ARM the lowest bit of an address may only mark Thumb code.
    let step_back = if arch.starts_with("arm") || arch == "aarch64" {
        2
    } else {
        1
    };
    let (mut last, mut outcome, mut chain) = (start, Ok(()), Vec::new());
    input.read(|event, record| {
        let mut record = match record {
            Record::Other { .. } => return,
            Record::Sample(sample) if input.callers_are_return_addresses() => {
                move_into_calls(sample.callchain, step_back, &mut chain);
                Record::Sample(Sample {
                    callchain: Words::new(&chain),
                    ..*sample
                })
            }
            other => other.clone(),
        };
        if let Record::Mmap(mmap) = &mut record {
            binaries.identify(mmap);
        }
        // What a recorder made up has no time, and keeps its place.
        let time = if record.time() == 0 {
            match &record {
                Record::Comm(it) if it.is_exec => programs.insert(it.pid, last),
                Record::Fork(it) if it.pid == it.tid && it.pid != it.parent_pid => {
                    programs.insert(it.pid, last)
                }
                _ => None,
            };
            last
        } else {
            record.time().saturating_add(shift)
        };
        last = last.max(time);
        record.set_time(time);
        if outcome.is_ok() {
            outcome = writer.write(event, &record);
        }
    })?;
    outcome?;
    Ok(last)
}

/// The first address of each context is where the thread was; the others are callers.
fn move_into_calls(chain: Words, step_back: u64, out: &mut Vec<u8>) {
    out.clear();
    let mut follows_address = false;
    for word in chain.iter() {
        let is_address = word < context::MAX;
        let is_caller = is_address && follows_address;
        out.put_u64(word.saturating_sub(if is_caller { step_back } else { 0 }));
        follows_address = is_address;
    }
}
