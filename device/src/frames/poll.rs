//! One round of questions to gfxinfo and SurfaceFlinger, in one shell. Nothing is ever reset.
//!
//! A source that has new frames is asked in every round. Quiet ones, and the list of layers, are
//! asked in every second round, which is still before a ring can fill.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use frameperf_frames::{Capture, layers_of};

use super::request::{FrameRequest, FrameSource};
use super::spool::Note;
use crate::device::Device;
use crate::script::Script;

/// Two rounds must fit into gfxinfo's ring of 120 frames, with some room.
const FRAMES_PER_ROUND: u32 = 48;
/// Assumed until the display tells its own.
const FAST_REFRESH: Duration = Duration::from_micros(8333);
/// A display that idles at a low rate can speed up at any moment.
const PERIODS: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(800)];
const MOST_LAYERS: usize = 3;
const SEPARATOR: &str = "frameperf-next-answer";

pub struct Poller {
    device: Device,
    request: FrameRequest,
    is_full_round: bool,
    shortest_refresh: Option<Duration>,
    gfxinfo: Activity,
    layers: BTreeMap<String, Activity>,
    has_warned: bool,
}

/// Whether a source's answer still changes.
#[derive(Default)]
struct Activity {
    last: String,
    is_drawing: bool,
}

impl Activity {
    fn hear(&mut self, answer: &str) {
        self.is_drawing = answer != self.last;
        answer.clone_into(&mut self.last);
    }
}

impl Poller {
    pub fn new(device: Device, request: FrameRequest) -> Poller {
        Poller {
            device,
            request,
            is_full_round: false,
            shortest_refresh: None,
            gfxinfo: Activity::default(),
            layers: BTreeMap::new(),
            has_warned: false,
        }
    }

    pub fn period(&self) -> Duration {
        let refresh = self.shortest_refresh.unwrap_or(FAST_REFRESH);
        (refresh * FRAMES_PER_ROUND).clamp(PERIODS[0], PERIODS[1])
    }

    pub fn ask(&mut self, is_last: bool) -> Result<Vec<Note>> {
        self.is_full_round = is_last || !self.is_full_round;
        let is_full = self.is_full_round;
        let (wants_rows, wants_layers) = match self.request.source {
            FrameSource::Auto => (true, true),
            FrameSource::Gfxinfo => (true, false),
            FrameSource::SurfaceFlinger => (false, true),
            FrameSource::None => (false, false),
        };
        if is_full {
            self.survey(wants_layers)?;
        }
        let layers = self.layers.iter();
        let layers = layers.filter(|(_, it)| is_full || it.is_drawing);
        let layers = Vec::from_iter(layers.map(|(name, _)| name.clone()));
        let latency = |name| Script::new(["dumpsys", "SurfaceFlinger", "--latency", name]);
        let mut questions = Vec::from_iter(layers.iter().map(|name| latency(name.as_str())));
        // A trace needs the clocks that head gfxinfo's answer.
        if wants_rows && (is_full || self.gfxinfo.is_drawing) || self.request.atrace && is_full {
            let package = &self.request.package;
            questions.push(Script::new(["dumpsys", "gfxinfo", package, "framestats"]));
        }

        let mut answers = self.ask_all(&questions)?.into_iter();
        let mut notes = Vec::new();
        for (name, answer) in layers.into_iter().zip(&mut answers) {
            self.note_refresh(&answer);
            let activity = self.layers.entry(name.clone()).or_default();
            activity.hear(&answer);
            if activity.is_drawing && answer.contains('\t') {
                notes.extend(self.frames_in(&answer, Some(&name)));
            }
        }
        if let Some(answer) = answers.next() {
            notes.extend(suspended_ms(&answer).map(Note::Suspended));
            let rows = answer.lines().filter(|line| line.ends_with(','));
            self.gfxinfo.hear(&String::from_iter(rows));
            if wants_rows && self.gfxinfo.is_drawing {
                notes.extend(self.frames_in(&answer, None));
            }
        }
        Ok(notes)
    }

    /// Learns the display's rate, and which layers the app has now.
    fn survey(&mut self, wants_layers: bool) -> Result<()> {
        let mut questions = Vec::new();
        if wants_layers {
            questions.push(Script::new(["dumpsys", "SurfaceFlinger", "--list"]));
        }
        let lacks_rate = self.layers.is_empty();
        if lacks_rate {
            questions.push(Script::new(["dumpsys", "SurfaceFlinger", "--latency"]));
        }
        let mut answers = self.ask_all(&questions)?;
        if let Some(answer) = answers.pop_if(|_| lacks_rate) {
            self.note_refresh(&answer);
        }
        if let Some(list) = answers.pop() {
            let mut names = layers_of(&list, &self.request.package);
            names.truncate(MOST_LAYERS);
            self.layers.retain(|name, _| names.contains(name));
            for name in names {
                self.layers.entry(name).or_default();
            }
        }
        Ok(())
    }

    fn ask_all(&self, questions: &[Script]) -> Result<Vec<String>> {
        let separator = Script::new(["echo", SEPARATOR]);
        let join = |all, next| Script::around("{}; {}; {}", &[&all, &separator, &next]);
        let Some(script) = questions.iter().cloned().reduce(join) else {
            return Ok(Vec::new());
        };
        let text = self.device.shell(&script)?.text;
        let answers = text.split(SEPARATOR).map(|it| format!("{}\n", it.trim()));
        Ok(answers.collect())
    }

    fn note_refresh(&mut self, latency: &str) {
        let period = latency.lines().find_map(|line| line.parse().ok());
        let period = period.filter(|&it| it > 0).map(Duration::from_nanos);
        self.shortest_refresh = self.shortest_refresh.into_iter().chain(period).min();
    }

    fn frames_in(&mut self, answer: &str, layer: Option<&str>) -> Option<Note> {
        match Capture::parse(answer.as_bytes()) {
            Ok(mut capture) => {
                // Before Android 12, rows do not state the display's rate.
                if let (0, Some(refresh)) = (capture.refresh_period, self.shortest_refresh) {
                    capture.refresh_period = refresh.as_nanos() as u64;
                }
                for presents in &mut capture.layers {
                    layer.unwrap_or_default().clone_into(&mut presents.name);
                }
                Some(Note::Frames(Box::new(capture)))
            }
            // The app has ended, or not begun.
            Err(_) if answer.starts_with("No process found") => None,
            Err(error) => {
                if !std::mem::replace(&mut self.has_warned, true) {
                    self.device.warn(format!("frames may be missing: {error}"));
                }
                None
            }
        }
    }
}

/// From gfxinfo's line `Uptime: MS Realtime: MS`.
fn suspended_ms(gfxinfo: &str) -> Option<i64> {
    let line = gfxinfo.lines().find_map(|it| it.strip_prefix("Uptime: "))?;
    let (monotonic, boot) = line.split_once(" Realtime: ")?;
    boot.parse::<i64>()
        .ok()?
        .checked_sub(monotonic.parse().ok()?)
}
