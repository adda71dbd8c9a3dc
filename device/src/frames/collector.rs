//! Chooses the source of frames, and attends to it on a thread of its own.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::atrace::Tracer;
use super::perfetto::SystemTrace;
use super::poll::{Poller, Round};
use super::request::{ColdStarts, FrameRequest, FrameSource};
use super::spool::{Note, Spool};
use super::stored::forget;
use crate::device::{Device, android};
use crate::session::Session;

/// If Perfetto dies, polling must begin while the rings still hold what it did not write.
const ATTENDANCE: Duration = Duration::from_millis(250);
const ONLY_IN_TRACE: &str = "other processes' part in waits, Binder calls and temperatures";

/// Collects until it is dropped.
#[derive(Default)]
pub struct FrameCollector {
    /// The thread ends when the sender does.
    working: Option<(Sender<()>, JoinHandle<()>)>,
    is_app_starting: Arc<AtomicBool>,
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
        let mut collector = FrameCollector::default();
        let Some(request) = request.filter(|it| it.atrace || it.source != FrameSource::None) else {
            return Ok(collector);
        };
        let is_timed = request.cold_starts != ColdStarts::None;
        collector.is_app_starting.store(is_timed, Ordering::SeqCst);
        let mut poller = Poller::new(device.clone(), &request);
        let trace = start_trace(&device, &request)?;
        let mut readings = Vec::new();
        if let Some(sources) = trace.as_ref().map_or(poller.sources(), |_| None) {
            device.note(format!("frames come from polling {sources}"));
        }
        if request.atrace && trace.is_none() {
            collector.tracer = Some(Tracer::start(session, &request.package)?);
            readings = read_clocks(&device)?;
            poller.wants_clocks = readings.is_empty();
        }
        let (running, stopped) = mpsc::channel();
        let mut worker = Worker {
            spool: Spool::create(&device, output)?,
            device,
            poller,
            stopped,
            is_app_starting: collector.is_app_starting.clone(),
        };
        worker.spool.add(&readings)?;
        let thread = thread::spawn(move || {
            // The recorder's side tells of a lost connection.
            let _ = worker.work(trace, !readings.is_empty());
        });
        collector.working = Some((running, thread));
        Ok(collector)
    }

    /// From now on, asking gfxinfo cannot spoil the start's time.
    pub fn note_end_of_startup(&self) {
        self.is_app_starting.store(false, Ordering::SeqCst);
    }
}

impl Drop for FrameCollector {
    fn drop(&mut self) {
        self.note_end_of_startup();
        if let Some((running, thread)) = self.working.take() {
            drop(running);
            let _ = thread.join();
        }
    }
}

fn start_trace(device: &Device, request: &FrameRequest) -> Result<Option<SystemTrace>> {
    if request.source != FrameSource::Auto || device.api_level < android::V12 {
        return Ok(None);
    }
    let trace = SystemTrace::start(device, request)?;
    match &trace {
        Ok(_) => device.note("frames come from a Perfetto trace"),
        Err(reason) => device.warn(format!(
            "cannot use Perfetto ({reason}), so the recording will lack {}{ONLY_IN_TRACE}",
            if request.atrace {
                ""
            } else {
                "trace sections, "
            }
        )),
    }
    Ok(trace.ok())
}

fn read_clocks(device: &Device) -> Result<Vec<Note>> {
    let suspended = device.time_suspended()?;
    Ok(Vec::from_iter(
        suspended.map(|it| Note::Suspended(it as i64)),
    ))
}

struct Worker {
    device: Device,
    poller: Poller,
    spool: Spool,
    stopped: Receiver<()>,
    is_app_starting: Arc<AtomicBool>,
}

impl Worker {
    fn work(&mut self, trace: Option<SystemTrace>, has_read_clocks: bool) -> Result<()> {
        let mut loss = None;
        if let Some(trace) = trace {
            loss = self.attend(trace);
            if loss.is_none() {
                return Ok(());
            }
        }
        let mut is_last = self.is_stopped_within(Duration::ZERO);
        loop {
            let start = Instant::now();
            let mut notes = self.poller.ask(Round {
                is_last,
                is_app_starting: self.is_app_starting.load(Ordering::SeqCst),
            })?;
            // Only now is it known that Perfetto ended, and not the whole connection.
            if let Some(loss) = loss.take() {
                self.device.note("Perfetto has stopped; polling for frames");
                notes.push(Note::warning(loss));
            }
            if is_last && has_read_clocks {
                // A second reading shows whether the device slept meanwhile.
                notes.extend(read_clocks(&self.device).unwrap_or_default());
            }
            if let Err(error) = self.spool.add(&notes) {
                (self.device).warn(format!("no more frames are collected: {error}"));
                return Ok(());
            }
            if is_last {
                return Ok(());
            }
            is_last = self.is_stopped_within(self.poller.period().saturating_sub(start.elapsed()));
        }
    }

    /// Says what was lost, if the trace ended before the recording.
    fn attend(&self, mut trace: SystemTrace) -> Option<String> {
        loop {
            let is_stopped = self.is_stopped_within(ATTENDANCE);
            if let Some(reason) = trace.attend(Duration::ZERO) {
                return Some(format!(
                    "Perfetto stopped after {:.1} s ({reason}); later frames were polled, and lack \
                     trace sections, {ONLY_IN_TRACE}",
                    trace.age().as_secs_f64()
                ));
            }
            if is_stopped {
                return None;
            }
        }
    }

    fn is_stopped_within(&self, pause: Duration) -> bool {
        self.stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout)
    }
}
