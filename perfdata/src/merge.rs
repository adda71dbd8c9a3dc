//! Joins recordings of the same events into one file.
//!
//! The inputs follow one another in time. Each binary gets an identity that only the same build
//! shares, and each reused process id starts afresh, so that no input lends another its names.

mod binaries;
mod checks;

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::PathBuf;

use self::binaries::Binaries;
use self::checks::Survey;
use crate::bytes::Put;
use crate::reader::{KALLSYMS_ATTACHMENT, LACKS_RECORDS_KEY};
use crate::{Comm, Error, Record, RecordStats, Recording, Sample, Stamp, Words, Writer, context};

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

/// Writes into `file`, which must be empty. Returns warnings.
pub fn merge(inputs: &[Recording], file: File) -> Result<Vec<String>, MergeError> {
    let mut warnings = Vec::new();
    let surveys = inputs.iter().map(|it| Survey::of(it, &mut warnings));
    let mut surveys = surveys.collect::<Result<Vec<_>, _>>()?;
    let events = checks::common_events(&surveys, &mut warnings)?;
    let mut writer = Writer::new(file, &events)?;
    describe(inputs, &mut writer)?;
    if surveys.iter().any(|it| it.lacks_records) {
        writer.set_meta(LACKS_RECORDS_KEY, "true")?;
    }

    surveys.sort_by_key(|survey| survey.first_time);
    let (mut binaries, mut threads) = (Binaries::default(), BTreeSet::new());
    let mut end = 0;
    for (number, survey) in surveys.iter().enumerate() {
        let start = survey.first_time.max(end);
        let shift = start - survey.first_time;
        if shift > 0 {
            let path = &survey.recording.path();
            warnings.push(format!(
                "{path:?} overlaps another input in time, and was moved {shift} ns later"
            ));
        }
        for &(pid, tid) in survey.threads.intersection(&threads) {
            let stamp = Stamp {
                pid,
                tid,
                time: start,
                ..Stamp::default()
            };
            let (is_exec, name) = (pid == tid, b"unknown");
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
        }
        threads.extend(&survey.threads);
        binaries.begin(number, survey.recording);
        end = copy_records(survey.recording, start, shift, &mut binaries, &mut writer)?
            .saturating_add(1);
    }
    for binary in binaries.finish() {
        writer.add_binary(binary)?;
    }
    writer.finish()?;
    Ok(warnings)
}

/// Where inputs disagree on the host or on a meta entry, the first wins.
fn describe(inputs: &[Recording], writer: &mut Writer) -> io::Result<()> {
    let mut attachments = BTreeSet::new();
    let mut totals: Option<RecordStats> = None;
    for input in inputs.iter().rev() {
        writer.set_host(input.host())?;
        for (key, value) in input.meta().iter().filter(|(key, _)| *key != "record_stat") {
            writer.set_meta(key, value)?;
        }
        writer.set_tracepoints(input.tracepoints().to_vec());
        attachments.extend(input.all_attachments());
        attachments.extend(input.kallsyms().map(|text| (KALLSYMS_ATTACHMENT, text)));
        if let Some(stats) = input.stats() {
            totals.get_or_insert_default().add(stats);
        }
    }
    for (kind, bytes) in attachments {
        writer.add_attachment(kind, bytes)?;
    }
    totals.map_or(Ok(()), |totals| writer.set_stats(&totals))
}

/// Returns the last record's new time.
fn copy_records(
    input: &Recording,
    start: u64,
    shift: u64,
    binaries: &mut Binaries,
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
