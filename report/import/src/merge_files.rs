//! Writes several recordings as one file. Whatever has a time moves with its samples.

use std::collections::BTreeSet;
use std::fs::File;

use frameperf_frames::{ATTACHMENT, Capture, NOTES};
use frameperf_perfdata::{MergeError, Merger, ProgramStarts, Recording, WAIT_STACKS, WaitStacks};
use frameperf_symbols::stack_maps::{ART_CODE, ART_DEX};
use frameperf_symbols::{JIT_ATTACHMENT, JIT_CODE_ATTACHMENT, JitBatch, JitCode};

use crate::runs::{self, Input, RUNS, later};
use crate::{clock, frames, lines};

/// The meta entries that count something.
const COUNTS: [&str; 3] = [
    "left_out_samples",
    "lost_state_samples",
    "unnamed_java_samples",
];

/// Writes into `file`, which must be empty. Returns warnings.
pub fn merge_files(inputs: &[Recording], file: File) -> Result<Vec<String>, MergeError> {
    let mut merger = Merger::new(inputs)?;
    let mut warnings = std::mem::take(&mut merger.warnings);
    let mut stored = Vec::new();
    for input in inputs {
        let (capture, damage) = frames::stored(input);
        warnings.extend(damage.map(|it| format!("{:?}: {it}", input.path())));
        stored.push((capture, runs::of(input)));
    }
    if stored.iter().any(|it| !it.0.is_empty())
        && let Some(other) = inputs.iter().find(|it| !clock::is_monotonic(it))
        && inputs.iter().any(clock::is_monotonic)
    {
        let why = "it is not on CLOCK_MONOTONIC, as the frames and the other inputs are";
        return Err(MergeError::Incompatible(format!(
            "{:?}: {why}",
            other.path()
        )));
    }
    let placed = inputs.iter().zip(merger.spans()).zip(&stored);
    let placed = placed.map(|((input, records), (capture, runs))| Input {
        path: input.path(),
        records,
        capture,
        runs,
    });
    let layout = runs::lay_out(&Vec::from_iter(placed));
    warnings.extend(layout.warnings);

    let (mut writer, programs) = merger.write(file, &layout.shifts)?;
    let (mut all_frames, mut attachments) = (Capture::default(), Vec::new());
    for (index, (mut capture, _)) in stored.into_iter().enumerate() {
        let shift = layout.shifts[index];
        capture.shift(shift);
        all_frames.append_run(capture);
        attachments.extend(moved_attachments(&inputs[index], shift, &programs[index])?);
    }
    if all_frames != Capture::default() {
        attachments.push((ATTACHMENT, Capture::pack(&all_frames.encode())));
    }
    let runs = layout
        .runs
        .iter()
        .map(|it| [it.start, it.moved, it.states_since]);
    attachments.push((RUNS, lines::text(runs)));
    // The result is a finished file, and would otherwise hide that an input was not.
    let notes = warnings.iter().map(|it| format!("when merging: {it}\n"));
    attachments.push((NOTES, notes.collect::<String>().into_bytes()));
    let mut seen = BTreeSet::new();
    for attachment @ (kind, bytes) in &attachments {
        if !bytes.is_empty() && seen.insert(attachment) {
            writer.add_attachment(kind, bytes)?;
        }
    }
    for key in COUNTS {
        let counts = inputs
            .iter()
            .filter_map(|it| it.meta().get(key)?.parse().ok());
        if let Some(sum) = counts.reduce(u64::saturating_add) {
            writer.set_meta(key, &sum.to_string())?;
        }
    }
    writer.finish()?;
    Ok(warnings)
}

/// All but those that are joined across the inputs.
fn moved_attachments<'a>(
    input: &'a Recording,
    shift: u64,
    programs: &ProgramStarts,
) -> Result<Vec<(&'a str, Vec<u8>)>, MergeError> {
    let mut moved = Vec::new();
    for (kind, bytes) in input.all_attachments() {
        let with_times = |columns: usize| {
            lines::text(lines::parse(bytes).map(|mut line| {
                line[..columns]
                    .iter_mut()
                    .for_each(|it| *it = it.saturating_add(shift));
                line
            }))
        };
        let bytes = match kind {
            ATTACHMENT | RUNS | "kallsyms" => continue,
            "kept" | "sample_gaps" | "switch_gaps" => with_times(2),
            "cpufreq" => with_times(1),
            WAIT_STACKS => {
                let Some(mut stacks) = WaitStacks::parse(bytes) else {
                    continue;
                };
                stacks.shift(shift);
                stacks.to_bytes()
            }
            JIT_ATTACHMENT => {
                let Some(mut batch) = JitBatch::parse(bytes) else {
                    continue;
                };
                batch.since = match batch.since {
                    0 => programs.get(&batch.pid).copied().unwrap_or(0),
                    since => later(since, shift),
                };
                batch
                    .functions
                    .iter_mut()
                    .for_each(|it| it.time = later(it.time, shift));
                batch.to_bytes()
            }
            JIT_CODE_ATTACHMENT => {
                let Some((pid, mut code)) = JitCode::parse(bytes) else {
                    continue;
                };
                code.time = later(code.time, shift);
                code.to_bytes(pid)
            }
            _ if shift == 0 || matches!(kind, NOTES | "vdso" | ART_CODE | ART_DEX) => {
                bytes.to_vec()
            }
            _ => {
                return Err(MergeError::Incompatible(format!(
                    "{:?}: it overlaps another input and must move in time, but its attachment \
                     {kind:?} is unknown to this version and may hold times",
                    input.path()
                )));
            }
        };
        moved.push((kind, bytes));
    }
    Ok(moved)
}
