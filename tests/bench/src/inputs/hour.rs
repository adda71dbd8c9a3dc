//! An hour of play, made from some seconds of a real game as `frameperf run` records it.
//!
//! Its frames are played again and again, with their samples, switches and wake-ups. Every second
//! sample is [grafted](super::graft), so new stacks keep coming.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use frameperf_frames::{ATTACHMENT, Capture, MarkedFrame};
use frameperf_perfdata::{
    CpuMode, Mmap, Record, Recording, Sample, Stamp, WAIT_STACKS, WaitStacks, Words, Writer,
    WriterOptions,
};

use super::graft::Grafter;

pub const FRAMES_IN_AN_HOUR: usize = 216_000;
pub const SAMPLES_IN_AN_HOUR: usize = 10_000_000;
/// The game's start, which is played only once.
const FIRST_FRAMES: usize = 10;
/// The recorder stores frames about once a second.
const FRAMES_IN_A_PART: usize = 60;
/// A longer frame keeps its own stacks, so that its hitch can be found.
const LONGEST_ORDINARY_NS: u64 = 25_000_000;

/// The frames that are repeated.
fn steady_frames(game: &Recording) -> Result<Vec<MarkedFrame>> {
    let mut capture = Capture::default();
    for part in game.attachments(ATTACHMENT) {
        capture.merge(Capture::decode(part)?);
    }
    let all = capture.marked_frames.into_iter().skip(FIRST_FRAMES);
    let frames = Vec::from_iter(all.filter(|it| !it.is_unfinished));
    ensure!(!frames.is_empty(), "the game's recording has no frames");
    Ok(frames)
}

fn span_of(frames: &[MarkedFrame]) -> Range<u64> {
    frames[0].start..frames[frames.len() - 1].end
}

/// Of the game's samples, for an hour to have just over [`SAMPLES_IN_AN_HOUR`].
pub fn share_to_keep(game: &Recording) -> Result<f64> {
    let frames = steady_frames(game)?;
    let (span, mut samples) = (span_of(&frames), 0.0);
    game.read(|event, record| {
        let is_work = event == 0 && matches!(record, Record::Sample(_));
        samples += f64::from(is_work && span.contains(&record.time()));
    })?;
    Ok(1.002 * (SAMPLES_IN_AN_HOUR * frames.len()) as f64 / FRAMES_IN_AN_HOUR as f64 / samples)
}

/// With a `donor`, ordinary frames get that recording's stacks in place of the game's.
pub fn write(game: &Path, donor: Option<&Path>, count: usize, output: &Path) -> Result<()> {
    let game = Recording::open(game)?;
    let frames = steady_frames(&game)?;
    let donor = donor.map(Recording::open).transpose()?;
    let mut writer = begin(&game, donor.as_ref(), output)?;
    let mut grafter = Grafter::of(donor.as_ref().unwrap_or(&game))?;
    let (span, mut donated, mut bytes) = (span_of(&frames), 0, Vec::new());
    let (kept, mut due) = (share_to_keep(&game)?.min(1.0), 0.0);
    let mut unmapped = donor.as_ref();
    let is_ordinary = |time| {
        let frame = frames.get(frames.partition_point(|it| it.end <= time));
        frame.is_some_and(|it| it.start <= time && it.end - it.start < LONGEST_ORDINARY_NS)
    };
    for pass in 0..count.div_ceil(frames.len()) {
        let played = &frames[..frames.len().min(count - pass * frames.len())];
        let (end, shift) = (span_of(played).end, pass as u64 * (span.end - span.start));
        write_attachments(&game, played, shift, &mut writer)?;
        let (mut own, mut outcome) = (0, Ok(()));
        game.read(|event, record| {
            let (time, mut record) = (record.time(), record.clone());
            let repeats =
                time >= span.start && matches!(record, Record::Sample(_) | Record::Switch(_));
            if let (0, Record::Sample(sample)) = (event, &record) {
                let index = match donor {
                    Some(_) => is_ordinary(time).then_some(donated % grafter.len()),
                    None => Some(own),
                };
                (own, donated) = (own + 1, donated + 1);
                due += kept;
                if due < 1.0 {
                    return;
                }
                due -= 1.0;
                let period = (sample.period as f64 / kept) as u64;
                let mut sample = Sample { period, ..*sample };
                if let Some(index) = index {
                    let is_grafted = pass > 0 && (index + pass) % 2 == 0;
                    (sample.mode, sample.ip) = grafter.write_chain(index, is_grafted, &mut bytes);
                    sample.callchain = Words::new(&bytes);
                }
                record = Record::Sample(sample);
            }
            if time >= span.start
                && let Some(donor) = unmapped.take()
            {
                outcome = map_donor(donor, &frames[0], &mut writer);
            }
            if time < end && (pass == 0 || repeats) && outcome.is_ok() {
                record.set_time(time + shift);
                outcome = writer.write(event, &record);
            }
        })?;
        outcome?;
    }
    writer.finish()?;
    Ok(())
}

fn begin(game: &Recording, donor: Option<&Recording>, output: &Path) -> Result<Writer> {
    let options = WriterOptions {
        compresses: true,
        ..WriterOptions::default()
    };
    let mut writer = Writer::with_options(File::create(output)?, game.events(), options)?;
    writer.set_host(game.host())?;
    writer.set_stats(game.stats().context("the game's recording is unfinished")?)?;
    writer.set_tracepoints(game.tracepoints().to_vec());
    for (key, value) in game.meta() {
        writer.set_meta(key, value)?;
    }
    for binary in [game]
        .into_iter()
        .chain(donor)
        .flat_map(Recording::binaries)
    {
        writer.add_binary(binary.clone())?;
    }
    Ok(writer)
}

/// Gives the game's process the donor's code, from its first frame on.
fn map_donor(donor: &Recording, first: &MarkedFrame, writer: &mut Writer) -> io::Result<()> {
    let (pid, tid, mut outcome) = (first.pid, first.tid, Ok(()));
    let map = |_, record: &Record| match record {
        Record::Mmap(mmap) if mmap.mode == CpuMode::User && outcome.is_ok() => {
            let stamp = Stamp {
                pid,
                tid,
                time: first.start,
                ..mmap.stamp
            };
            outcome = writer.write(
                0,
                &Record::Mmap(Mmap {
                    stamp,
                    pid,
                    tid,
                    ..mmap.clone()
                }),
            );
        }
        _ => {}
    };
    donor.read(map).map_err(io::Error::other)?;
    outcome
}

fn write_attachments(
    game: &Recording,
    frames: &[MarkedFrame],
    shift: u64,
    writer: &mut Writer,
) -> Result<()> {
    for part in frames.chunks(FRAMES_IN_A_PART) {
        let later = |it: &MarkedFrame| MarkedFrame {
            start: it.start + shift,
            end: it.end + shift,
            ..it.clone()
        };
        let capture = Capture {
            marked_frames: part.iter().map(later).collect(),
            ..Capture::default()
        };
        writer.add_attachment(ATTACHMENT, &capture.encode())?;
    }
    let span = span_of(frames);
    for stacks in game.attachments(WAIT_STACKS).filter_map(WaitStacks::parse) {
        for mut wait in stacks
            .iter()
            .filter(|it| span.contains(&it.seen_at) && it.since >= span.start)
        {
            (wait.since, wait.seen_at) = (wait.since + shift, wait.seen_at + shift);
            writer.add_wait_stack(wait);
        }
    }
    Ok(writer.checkpoint()?)
}
