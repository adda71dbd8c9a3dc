//! Collects an app's frame times beside its recording, and stores them in it.
//!
//! Android keeps only the last second or two, so a thread asks again and again. What it hears goes
//! straight into a file on this machine, where `--resume` finds it after a pulled cable.

mod atrace;
mod poll;
mod request;
mod spool;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use anyhow::Result;
use frameperf_frames::{ATTACHMENT, Capture};
use frameperf_perfdata::Draft;

use self::atrace::Tracer;
use self::poll::Poller;
use self::spool::Spool;
use crate::device::Device;
use crate::layout::{RECORDING, SPOOL_NUMBER, STARTUP, TRACE};
use crate::sampled::sampled_span;
use crate::script::Script;
use crate::session::Session;

pub use self::request::{FrameRequest, FrameSource};

/// Collects until it is dropped.
pub struct FrameCollector {
    /// The thread ends when the sender does.
    polling: Option<(Sender<()>, JoinHandle<()>)>,
    tracer: Option<Tracer>,
}

impl FrameCollector {
    /// Also without a request, this forgets an earlier run's frames, which are not this one's.
    pub fn start(
        session: &mut Session,
        request: Option<FrameRequest>,
        output: &Path,
    ) -> Result<FrameCollector> {
        let device = session.device.clone();
        forget(&device, output)?;
        let mut collector = FrameCollector {
            polling: None,
            tracer: None,
        };
        let Some(request) = request.filter(|it| it.atrace || it.source != FrameSource::None) else {
            return Ok(collector);
        };
        if request.atrace {
            collector.tracer = Some(Tracer::start(session, &request.package)?);
        }
        let mut spool = Spool::create(&device, output)?;
        let (running, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let mut poller = Poller::new(device.clone(), request);
            let mut is_last = false;
            loop {
                let start = Instant::now();
                // The recorder's side tells of a lost connection.
                let Ok(notes) = poller.ask(is_last) else {
                    return;
                };
                if let Err(error) = spool.add(&notes) {
                    return device.warn(format!("no more frames are collected: {error}"));
                }
                if is_last {
                    return;
                }
                let pause = poller.period().saturating_sub(start.elapsed());
                is_last = stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout);
            }
        });
        collector.polling = Some((running, thread));
        Ok(collector)
    }
}

impl Drop for FrameCollector {
    fn drop(&mut self) {
        if let Some((running, thread)) = self.polling.take() {
            drop(running);
            let _ = thread.join();
        }
    }
}

/// Stores what was collected, by this run or by the one that was cut off, in the recording.
pub fn attach_frames(session: &mut Session, draft: &Draft, output: &Path) -> Result<()> {
    let device = session.device.clone();
    let Some(path) = spool::find(&device, output)? else {
        return Ok(());
    };
    let Ok(bytes) = std::fs::read(&path) else {
        device.warn("the frames that were collected are not here; they lie beside the first -o");
        return Ok(());
    };
    let (mut capture, suspended) = spool::read(&bytes);
    if let Some(trace) = atrace::fetch(session, suspended)? {
        capture.merge(trace);
    }
    if let Some(span) = sampled_span(draft.path())? {
        keep_within(&mut capture, &span);
    }
    if !capture.is_empty() {
        frameperf_perfdata::add_attachment(draft.path(), ATTACHMENT, &capture.encode())?;
    }
    Ok(())
}

/// The rings also hold frames from before and after the recording, which no sample can explain.
fn keep_within(capture: &mut Capture, span: &RangeInclusive<u64>) {
    let overlaps = |start: u64, end: u64| start <= *span.end() && end >= *span.start();
    capture
        .rows
        .retain(|it| overlaps(it.intended_vsync, it.completed));
    // A row that could not be read has no time to go by.
    (capture.left_out).retain(|it| it.start == 0 || span.contains(&it.start));
    for layer in &mut capture.layers {
        // A frame runs from one present to the next.
        let presents = &mut layer.presents;
        presents.truncate(presents.partition_point(|it| it <= span.end()) + 1);
        presents.retain(|it| it >= span.start());
    }
}

/// Removes what was collected, unless the device may still hold a recording that it belongs to.
pub fn tidy_frames(session: &Session, output: &Path) {
    let is_fetched = Script::code("[ ! -s {} ]", &[RECORDING]);
    if session.device.succeeds(&is_fetched).unwrap_or(false) {
        let _ = forget(&session.device, output);
    }
}

fn forget(device: &Device, output: &Path) -> Result<()> {
    if let Some(path) = spool::find(device, output)? {
        let _ = std::fs::remove_file(path);
    }
    let remove = Script::new(["rm", "-f", SPOOL_NUMBER, TRACE, STARTUP]);
    device
        .require("clear up after a recording", &remove)
        .map(drop)
}
