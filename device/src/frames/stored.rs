//! Puts what was collected into the recording, and removes it from where it waited.

use std::path::Path;

use anyhow::Result;
use frameperf_frames::{ATTACHMENT, Capture, STARTUP_SECTION};
use frameperf_perfdata::{Draft, add_attachment};

use super::{atrace, perfetto, spool};
use crate::device::Device;
use crate::layout::{RECORDING, SPOOL_NUMBER, STARTUP, TRACE};
use crate::sampled::Sampled;
use crate::script::Script;
use crate::session::Session;

/// Stores what was collected, by this run or by the one that was cut off, in the recording.
/// `has_startup` says that the recording has a `startup` section already.
pub fn attach_frames(
    session: &mut Session,
    draft: &Draft,
    output: &Path,
    has_startup: bool,
) -> Result<()> {
    let device = session.device.clone();
    let Some(path) = spool::find(&device, output)? else {
        return Ok(());
    };
    let spooled = std::fs::read(&path).unwrap_or_else(|_| {
        device.warn("any frames that were polled are not here; they lie beside the first -o");
        Vec::new()
    });
    let (mut capture, suspended) = spool::read(&spooled);
    let sampled = Sampled::read(draft.path())?;
    keep_within(&mut capture, &sampled);
    if let Some(mut trace) = perfetto::fetch(session, &sampled, output)? {
        (trace.slices).retain(|it| !has_startup || &*it.name != STARTUP_SECTION);
        capture.merge(trace);
    } else if let Some(trace) = atrace::fetch(session, suspended)? {
        capture.merge(trace);
    }
    if capture.is_empty() {
        // No report would show them.
        capture.warnings.into_iter().for_each(|it| device.warn(it));
        return Ok(());
    }
    let packed = Capture::pack(&capture.encode());
    Ok(add_attachment(draft.path(), ATTACHMENT, &packed)?)
}

/// The rings also hold frames from before and after the recording, which no sample can explain.
fn keep_within(capture: &mut Capture, sampled: &Sampled) {
    let time = sampled.time();
    (capture.rows).retain(|it| sampled.overlaps(it.intended_vsync, it.completed));
    // A row that could not be read has no time to go by.
    (capture.left_out).retain(|it| it.start == 0 || time.contains(&it.start));
    for layer in &mut capture.layers {
        // A frame runs from one present to the next.
        let presents = &mut layer.presents;
        presents.truncate(presents.partition_point(|&it| it < time.end) + 1);
        presents.retain(|&it| it >= time.start);
    }
}

/// Removes what was collected, unless the device may still hold a recording that it belongs to.
pub fn tidy_frames(session: &Session, output: &Path) {
    let is_fetched = Script::code("[ ! -s {} ]", &[RECORDING]);
    if session.device.succeeds(&is_fetched).unwrap_or(false) {
        let _ = forget(&session.device, output);
    }
}

pub fn forget(device: &Device, output: &Path) -> Result<()> {
    if let Some(path) = spool::find(device, output)? {
        let _ = std::fs::remove_file(path);
    }
    let remove = Script::new(["rm", "-f", SPOOL_NUMBER, TRACE, STARTUP]);
    let all = Script::around("{}; {}", &[&perfetto::clear_up(), &remove]);
    device.require("clear up after a recording", &all).map(drop)
}
