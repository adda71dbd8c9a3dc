//! One round of questions to gfxinfo and SurfaceFlinger, in one shell. Nothing is ever reset.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use frameperf_frames::{Capture, layers_of};

use super::gfxinfo::{self, Periods};
use super::pace::Pace;
use super::request::{ColdStarts, FrameRequest, FrameSource};
use super::spool::Note;
use crate::device::Device;
use crate::script::Script;

const MOST_LAYERS: usize = 3;
/// The quarterly releases of Android 14 dump a tree of layers that they no longer fill.
const NO_LAYERS: &str = "this Android's SurfaceFlinger lists no layers, so what the app drew on a \
    SurfaceView is missing, as a game's frames are; mark the frames in the app, or add --atrace";

pub struct Poller {
    device: Device,
    package: String,
    wants_rows: bool,
    wants_layers: bool,
    /// Whether a trace has no better source of the clocks than gfxinfo's heading.
    pub wants_clocks: bool,
    pace: Pace,
    gfxinfo: Activity,
    periods: Periods,
    layers: BTreeMap<String, Activity>,
    has_warned: bool,
}

/// Which questions a round may or must ask.
#[derive(Clone, Copy)]
pub struct Round {
    pub is_last: bool,
    pub is_app_starting: bool,
}

enum Question {
    Refresh,
    Layer(String),
    List,
    Rows,
}

/// Whether a source's answer still changes.
#[derive(Default)]
struct Activity {
    last: String,
    is_drawing: bool,
}

impl Activity {
    fn hear(&mut self, rows: String) {
        self.is_drawing = rows != self.last;
        self.last = rows;
    }
}

impl Poller {
    pub fn new(device: Device, request: &FrameRequest) -> Poller {
        let is_series = request.cold_starts == ColdStarts::Several;
        let (wants_rows, wants_layers) = match request.source {
            FrameSource::None => (false, false),
            FrameSource::SurfaceFlinger => (false, true),
            FrameSource::Auto => (!is_series, true),
            FrameSource::Gfxinfo => (!is_series, is_series),
        };
        if is_series && request.source == FrameSource::Gfxinfo {
            device.warn("gfxinfo would disturb the next cold start, so SurfaceFlinger is asked");
        }
        Poller {
            pace: Pace::new(device.api_level),
            device,
            package: request.package.clone(),
            wants_rows,
            wants_layers,
            wants_clocks: false,
            gfxinfo: Activity::default(),
            periods: Periods::default(),
            layers: BTreeMap::new(),
            has_warned: false,
        }
    }

    /// `None` if there is nothing to ask.
    pub fn sources(&self) -> Option<&'static str> {
        match (self.wants_rows, self.wants_layers) {
            (true, true) => Some("gfxinfo and SurfaceFlinger"),
            (true, false) => Some("gfxinfo"),
            (false, true) => Some("SurfaceFlinger"),
            (false, false) => None,
        }
    }

    pub fn period(&self) -> Duration {
        self.pace.period()
    }

    pub fn ask(&mut self, round: Round) -> Result<Vec<Note>> {
        let is_layer_due = |is_drawing| round.is_last || self.pace.is_layer_due(is_drawing);
        let layers = self.layers.iter();
        let due = layers.filter(|(_, activity)| is_layer_due(activity.is_drawing));
        let mut questions = Vec::from_iter(due.map(|(name, _)| Question::Layer(name.clone())));
        if self.wants_layers && is_layer_due(false) {
            questions.push(Question::List);
        }
        let known = Vec::from_iter(self.layers.keys().cloned());
        let mut notes = self.ask_all(questions)?;

        // A new layer's ring has been filling since before it was listed.
        let new = self.layers.keys().filter(|name| !known.contains(name));
        notes.extend(self.ask_all(new.cloned().map(Question::Layer).collect())?);

        let is_due = round.is_last || self.pace.is_gfxinfo_due(self.gfxinfo.is_drawing);
        if self.wants_rows && is_due && !round.is_app_starting && !self.is_surface_drawing() {
            notes.extend(self.ask_all(vec![Question::Refresh, Question::Rows])?);
        }
        self.pace.end_round();
        Ok(notes)
    }

    /// gfxinfo knows nothing of such frames, and would only disturb them.
    fn is_surface_drawing(&self) -> bool {
        let mut layers = self.layers.iter();
        layers.any(|(name, activity)| activity.is_drawing && name.contains("SurfaceView"))
    }

    fn ask_all(&mut self, questions: Vec<Question>) -> Result<Vec<Note>> {
        let script = |question: &Question| match question {
            Question::Refresh => Script::new(["dumpsys", "SurfaceFlinger", "--latency"]),
            Question::Layer(name) => Script::new(["dumpsys", "SurfaceFlinger", "--latency", name]),
            Question::List => Script::new(["dumpsys", "SurfaceFlinger", "--list"]),
            Question::Rows => gfxinfo::question(&self.package),
        };
        let replies = (self.device).shell_all(&Vec::from_iter(questions.iter().map(script)))?;
        let mut notes = Vec::new();
        for (question, reply) in questions.into_iter().zip(replies) {
            let answer = reply.text + "\n";
            match question {
                Question::Refresh => self.note_refresh(&answer),
                Question::Layer(name) => notes.extend(self.hear_layer(name, &answer)),
                Question::List => notes.extend(self.hear_list(&answer)),
                Question::Rows => notes.extend(self.hear_rows(&answer)),
            }
        }
        Ok(notes)
    }

    fn note_refresh(&mut self, latency: &str) {
        if let Some(period @ 1..) = latency.lines().find_map(|line| line.parse().ok()) {
            self.pace.note_refresh(Duration::from_nanos(period));
        }
    }

    fn hear_list(&mut self, list: &str) -> Option<Note> {
        let mut names = layers_of(list, &self.package);
        names.truncate(MOST_LAYERS);
        self.layers.retain(|name, _| names.contains(name));
        for name in names {
            self.layers.entry(name).or_default();
        }
        (list.trim().is_empty()).then(|| Note::warning(NO_LAYERS.into()))
    }

    fn hear_layer(&mut self, name: String, answer: &str) -> Option<Note> {
        self.note_refresh(answer);
        let activity = self.layers.get_mut(&name)?;
        let is_present = |line: &&str| line.contains('\t') && *line != "0\t0\t0";
        activity.hear(answer.lines().filter(is_present).collect());
        if !activity.is_drawing || activity.last.is_empty() {
            return None;
        }
        let mut capture = self.parse(answer)?;
        for layer in &mut capture.layers {
            layer.name.clone_from(&name);
        }
        Some(Note::Frames(Box::new(capture)))
    }

    fn hear_rows(&mut self, answer: &str) -> Vec<Note> {
        let rows = answer.lines().filter(|line| line.ends_with(','));
        self.gfxinfo.hear(rows.collect());
        let new = self.gfxinfo.is_drawing.then(|| self.parse(answer));
        let mut capture = new.flatten().unwrap_or_default();
        if let Some(refresh) = self.pace.refresh.filter(|_| !capture.rows.is_empty()) {
            capture.refresh_period = refresh.as_nanos() as u64;
            (self.periods).fill_in(&mut capture.rows, capture.refresh_period);
        }
        capture.polls.extend(gfxinfo::time_of_poll(answer));
        let suspended = gfxinfo::time_suspended(answer).filter(|_| self.wants_clocks);
        let mut notes = vec![Note::Frames(Box::new(capture))];
        notes.extend(suspended.map(Note::Suspended));
        notes
    }

    fn parse(&mut self, answer: &str) -> Option<Capture> {
        match Capture::parse(answer.as_bytes()) {
            // The app has ended, or not begun.
            _ if answer.starts_with("No process found") => None,
            Ok(capture) => Some(capture),
            Err(error) => {
                if !std::mem::replace(&mut self.has_warned, true) {
                    self.device.warn(format!("frames may be missing: {error}"));
                }
                None
            }
        }
    }
}
