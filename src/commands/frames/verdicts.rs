//! The verdicts' part of `frameperf frames`.

use std::cmp::Reverse;
use std::io::{self, Write};

use frameperf_frames::Frame;
use frameperf_report::verdict::{Code, Kind, Other, Speed, Verdict, Verdicts, Wait, tally};
use frameperf_report::{FrameChoice, Selected};
use serde_json::{Value, json};

use super::milliseconds;

pub struct FrameVerdicts<'a> {
    /// Of every janky frame, in time order.
    frames: Vec<(&'a Frame, Verdict)>,
    selection: Option<(String, Verdict)>,
    stuck_sections: Vec<(String, Verdict)>,
    missing: Vec<String>,
    worst: usize,
}

impl<'a> FrameVerdicts<'a> {
    /// `None` without thread states.
    pub fn of(selected: &Selected<'a>, worst: usize) -> Option<Self> {
        let verdicts = Verdicts::of(selected)?;
        let mut frames = verdicts.frames(FrameChoice::Janky);
        frames.retain(|frame| selected.chosen_frames().is_none_or(|it| it.keeps(frame)));
        Some(Self {
            frames: frames
                .into_iter()
                .map(|it| (it, verdicts.of_frame(it)))
                .collect(),
            selection: verdicts.of_selection(),
            stuck_sections: verdicts.of_stuck_sections(),
            missing: verdicts.missing(),
            worst,
        })
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if !self.frames.is_empty() {
            writeln!(
                out,
                "\nVerdicts on the janky frames:\n   Frames       Time  Verdict"
            )?;
        }
        for (kind, count, time) in self.tally() {
            writeln!(
                out,
                "{count:9} {:8.1}ms  {}",
                milliseconds(time),
                kind.name()
            )?;
        }
        let mut worst: Vec<_> = self.frames.iter().collect();
        worst.sort_by_key(|it| Reverse(it.0.duration()));
        for (frame, verdict) in worst.into_iter().take(self.worst) {
            let lines = verdict.lines(&format!("frame {}", frame.number));
            writeln!(out, "\n{}", lines.join("\n"))?;
        }
        let is_shown =
            |name: &str| self.worst > 0 && self.frames.len() == 1 && name.starts_with("frame ");
        let selection = self.selection.iter().filter(|it| !is_shown(&it.0));
        for (name, verdict) in self.stuck_sections.iter().chain(selection) {
            writeln!(out, "\n{}", verdict.lines(name).join("\n"))?;
        }
        if !self.missing.is_empty() && (!self.frames.is_empty() || self.selection.is_some()) {
            writeln!(out, "\nMissing evidence:")?;
            self.missing
                .iter()
                .try_for_each(|it| writeln!(out, "  {it}"))?;
        }
        Ok(())
    }

    /// Fields for the command's JSON object.
    pub fn json_fields(&self) -> [(&'static str, Value); 5] {
        let with = |key: &str, value: Value, it: &Verdict| {
            let mut object = verdict(it);
            object[key] = value;
            object
        };
        let frames = self
            .frames
            .iter()
            .map(|(frame, it)| with("number", frame.number.into(), it));
        let named = |(name, it): &(String, Verdict)| with("of", json!(name), it);
        let tally = self.tally().into_iter().map(|(kind, frames, time)| {
            json!({ "verdict": kind.name(), "frames": frames, "ms": milliseconds(time) })
        });
        [
            ("verdicts", tally.collect()),
            ("frame_verdicts", frames.collect()),
            (
                "selection_verdict",
                self.selection.as_ref().map(named).into(),
            ),
            (
                "stuck_sections",
                self.stuck_sections.iter().map(named).collect(),
            ),
            ("missing_evidence", json!(self.missing)),
        ]
    }

    fn tally(&self) -> Vec<(Kind, usize, u64)> {
        tally(self.frames.iter().map(|it| &it.1))
    }
}

fn verdict(it: &Verdict) -> Value {
    let speed = |it: Speed| json!({ "here": it.here, "smooth": it.usual });
    json!({
        "verdict": it.kind.name(),
        "ms": milliseconds(it.time),
        "is_excess": it.is_excess,
        "last_state": it.last_state.map(Kind::state_name),
        "thread": it.thread,
        "running_ms": milliseconds(it.times.running),
        "runnable_ms": milliseconds(it.times.runnable),
        "blocked_ms": milliseconds(it.times.blocked),
        "display_ms": milliseconds(it.times.display),
        "unknown_ms": milliseconds(it.times.unknown),
        "kernel_ms": milliseconds(it.kernel),
        "kernel_inferred": it.is_kernel_inferred,
        "without_wake_up_ms": milliseconds(it.without_wake_up),
        "functions": it.functions.iter().map(code).collect::<Value>(),
        "waits": it.waits.iter().map(wait).collect::<Value>(),
        "rivals": it.rivals.iter().map(other).collect::<Value>(),
        "slower_core": it.slower_core.map(speed),
        "lower_frequency_khz": it.lower_frequency.map(speed),
    })
}

fn wait(it: &Wait) -> Value {
    json!({
        "ms": milliseconds(it.time),
        "name": it.name,
        "place": it.place.as_ref().map(code),
        "owner": it.owner.as_ref().map(other),
        "waker": it.waker.as_ref().map(other),
        "woken_by_interrupt": it.is_ended_by_interrupt,
        "inferred_thread": it.meanwhile.as_ref().map(other),
    })
}

fn other(it: &Other) -> Value {
    json!({
        "tid": it.tid,
        "namesakes": it.namesakes,
        "thread": it.name,
        "running_ms": milliseconds(it.running),
        "functions": it.functions.iter().map(code).collect::<Value>(),
    })
}

fn code(it: &Code) -> Value {
    json!({ "function": it.function, "caller": it.caller, "ms": milliseconds(it.time) })
}
