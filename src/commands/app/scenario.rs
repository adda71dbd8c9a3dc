//! What happens while the device records: a start-up, then gestures. The last one ends the recording.

use std::time::Duration;

use anyhow::Result;
use frameperf_device::{Device, FrameCollector, Run, StartupWatch, take_interrupt};

use super::script::{Gestures, Playing};
use crate::messages;

const POLL_PERIOD: Duration = Duration::from_millis(50);

pub struct Scenario<'a> {
    pub startup: Option<StartupWatch>,
    pub gestures: Option<&'a Gestures>,
    pub frames: &'a FrameCollector,
}

pub struct Ending {
    /// What cut the recording short or spoiled it. There is still something to fetch.
    pub fault: Option<anyhow::Error>,
    pub is_interrupted: bool,
}

impl Scenario<'_> {
    pub fn follow(mut self, mut run: Run, device: &Device) -> Result<Ending> {
        let (mut playing, mut played) = (None, None);
        while run.poll(POLL_PERIOD)? {
            if !run.is_live() {
                continue;
            }
            let has_started = self.startup.as_mut().map(StartupWatch::poll);
            if matches!(has_started, Some(Some(_))) {
                self.frames.note_end_of_startup();
            }
            match (has_started, self.gestures, &mut playing) {
                (Some(None), ..) | (None, None, _) => {}
                (Some(Some(false)), ..) | (Some(Some(true)), None, _) => run.stop(),
                (_, Some(gestures), None) if run.is_recording() => match gestures.play(device) {
                    Ok(script) => playing = Some(script),
                    Err(error) => played = Some(Err(error)),
                },
                (_, Some(_), script) => played = script.as_mut().and_then(Playing::outcome),
            }
            if played.is_some() {
                run.stop();
            }
        }
        let mut is_interrupted = run.is_interrupted();
        let missed = self.startup.map(StartupWatch::finish);
        let fault = match (run.outcome(), missed) {
            // An app that dies at once leaves nothing to record, and its death is the news.
            (Err(error), Some(Ok(Some(missed)))) => {
                return Err(missed.context(format!("{error:#}")));
            }
            (outcome, missed) => outcome?.or(missed.transpose()?.flatten()),
        };
        if self.gestures.is_some() && played.is_none() && !is_interrupted {
            match playing {
                Some(script) => {
                    played = outlast(script);
                    is_interrupted = played.is_none();
                }
                None => messages::warning("the recording ended before the script could start"),
            }
        }
        // Ctrl-C reaches the script too, which is no failure of its own.
        let failure = played.and_then(Result::err).filter(|_| !is_interrupted);
        Ok(Ending {
            fault: fault.or(failure),
            is_interrupted,
        })
    }
}

/// Lets the script finish, lest its gestures fall into the next run. `None` at Ctrl-C.
fn outlast(mut script: Playing) -> Option<Result<()>> {
    if script.outcome().is_none() {
        messages::warning("the recording ended before the script; waiting for it, or for Ctrl-C");
    }
    while !take_interrupt() {
        if let Some(outcome) = script.outcome() {
            return Some(outcome);
        }
        std::thread::sleep(POLL_PERIOD);
    }
    None
}
