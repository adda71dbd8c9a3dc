//! The culprits' part of `frameperf frames`.

use std::cmp::Reverse;
use std::io::{self, Write};

use frameperf_frames::Frame;
use frameperf_report::jank::{FrameThread, MIN_SMOOTH_FRAMES};
use frameperf_report::{Culprit, Jank, Profile, Selected};
use frameperf_symbols::printable;
use serde_json::{Value, json};

use super::milliseconds;

pub struct Culprits<'a> {
    profile: &'a Profile,
    jank: Jank<'a>,
    worst: Vec<&'a Frame>,
}

impl<'a> Culprits<'a> {
    /// With the `worst` longest of the chosen janky frames. `None` without frames.
    pub fn of(selected: &Selected<'a>, worst: usize) -> Option<Self> {
        let jank = Jank::of(selected)?;
        let is_chosen = |frame: &&Frame| selected.chosen_frames().is_none_or(|it| it.keeps(frame));
        let mut frames: Vec<_> = jank.janky_frames().filter(is_chosen).collect();
        frames.sort_by_key(|frame| Reverse(frame.duration()));
        frames.truncate(worst);
        Some(Self {
            profile: selected.profile,
            jank,
            worst: frames,
        })
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if !self.jank.threads().is_empty() {
            writeln!(out, "\nFrame threads:")?;
        }
        for thread in self.jank.threads() {
            writeln!(out, "  {}", self.describe_thread(thread))?;
        }
        let culprits = self.jank.culprits();
        if culprits.is_empty() {
            writeln!(out, "\nNo culprit: {}.", self.why_no_one())?;
        } else {
            let (janky, smooth) = (
                self.jank.janky_frames().len(),
                self.jank.smooth_frame_count(),
            );
            writeln!(
                out,
                "\nCulprits, in {janky} janky frames against {smooth} smooth ones (ms):"
            )?;
            writeln!(
                out,
                "   Excess        95% interval  Per janky  Per smooth  Frames  Function [thread]"
            )?;
        }
        for it in &culprits {
            let interval = format!("{:.1} to {:.1}", it.interval_ms.low, it.interval_ms.high);
            writeln!(
                out,
                "{:9.1}{interval:>20}{:11.2}{:12.2}{:8}  {}",
                it.excess_ms,
                it.ms_per_janky_frame,
                it.ms_per_smooth_frame,
                it.frames,
                self.name(it)
            )?;
        }
        if !self.worst.is_empty() {
            writeln!(out, "\nCulprits of the worst frames:")?;
        }
        for frame in &self.worst {
            let clauses: Vec<_> = self
                .jank
                .culprits_of(frame)
                .iter()
                .map(|it| self.clause(it))
                .collect();
            let blame = if clauses.is_empty() {
                "no function stands out".to_owned()
            } else {
                clauses.join("; ")
            };
            writeln!(
                out,
                "  Frame {} took {:.1} ms, {blame}",
                frame.number,
                milliseconds(frame.duration())
            )?;
        }
        Ok(())
    }

    /// Fields for the command's JSON object.
    pub fn json_fields(&self) -> [(&'static str, Value); 3] {
        let threads = self.jank.threads().iter().map(|it| {
            let thread = &self.profile.threads[it.thread];
            json!({
                "name": thread.name, "tid": thread.tid, "inferred": !it.is_chosen,
                "lag_frames": it.lag, "lag_inferred": !it.is_lag_chosen,
            })
        });
        let worst = self.worst.iter().map(|frame| {
            let culprits = self.to_json(&self.jank.culprits_of(frame));
            json!({ "number": frame.number, "ms": milliseconds(frame.duration()), "culprits": culprits })
        });
        [
            ("frame_threads", threads.collect()),
            ("culprits", self.to_json(&self.jank.culprits())),
            ("frame_culprits", worst.collect()),
        ]
    }

    fn to_json(&self, culprits: &[Culprit]) -> Value {
        let one = |it: &Culprit| {
            let (function, thread) = (
                &self.profile.functions[it.function],
                &self.profile.threads[it.thread],
            );
            json!({
                "function": function.name(), "library": self.profile.libraries[function.library].path,
                "thread": thread.name, "tid": thread.tid, "frames": it.frames,
                "excess_ms": it.excess_ms, "interval_ms": [it.interval_ms.low, it.interval_ms.high],
                "ms_per_janky_frame": it.ms_per_janky_frame, "ms_per_smooth_frame": it.ms_per_smooth_frame,
            })
        };
        culprits.iter().map(one).collect()
    }

    fn why_no_one(&self) -> &'static str {
        let has_only_presents = self
            .profile
            .timeline
            .frames
            .iter()
            .all(|it| it.work.is_empty());
        if self.jank.janky_frames().len() == 0 {
            "no janky frame was sampled"
        } else if self.jank.smooth_frame_count() < MIN_SMOOTH_FRAMES {
            "there are too few smooth frames to compare with; record for longer, or lower --fps"
        } else if has_only_presents && self.jank.threads().is_empty() {
            "no thread keeps the frames' rhythm; name one with --frame-thread"
        } else {
            "no function stands out in the janky frames; they may have waited, or had too few samples"
        }
    }

    fn describe_thread(&self, it: &FrameThread) -> String {
        let origin = |is_chosen| if is_chosen { "given" } else { "inferred" };
        let thread = &self.profile.threads[it.thread];
        let lag = it.lag.map_or("no lag shows".to_owned(), |lag| {
            format!("{lag} frames ahead ({})", origin(it.is_lag_chosen))
        });
        let name = printable(thread.name.as_bytes());
        format!(
            "{name}, tid {} ({}): {lag}",
            thread.tid,
            origin(it.is_chosen)
        )
    }

    fn name(&self, it: &Culprit) -> String {
        let function = self.profile.functions[it.function].name();
        let name = format!("{function} [{}]", self.profile.threads[it.thread].name);
        printable(name.as_bytes()).into_owned()
    }

    fn clause(&self, it: &Culprit) -> String {
        let usual = match it.ms_per_smooth_frame {
            0.0 => "never seen in smooth frames".to_owned(),
            usual => format!("{usual:.2} ms in a smooth frame"),
        };
        format!(
            "{:.1} of them in {}, {usual} (excess {:.1} to {:.1})",
            it.ms_per_janky_frame,
            self.name(it),
            it.interval_ms.low,
            it.interval_ms.high
        )
    }
}
