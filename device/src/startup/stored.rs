//! What was seen of a start-up. It waits beside the device's recording, so that `--resume` has it.

use std::ops::Range;

use anyhow::Result;
use frameperf_frames::{ATTACHMENT, Capture, Closed, NOTES, STARTUP_SECTION, Slice};
use frameperf_perfdata::{Draft, Record, Recording, add_attachment};

use crate::device::Device;
use crate::layout::STARTUP;
use crate::sampled::is_monotonic;
use crate::script::Script;
use crate::session::Session;
use crate::units::MS;

#[derive(Debug, Default)]
pub struct Observed {
    /// The process of the activity.
    pub pid: Option<u32>,
    pub is_finished: bool,
    pub span: Option<Range<u64>>,
    pub notes: Vec<String>,
}

impl Observed {
    /// A line of numbers, with 0 for what is unknown, and then the notes.
    pub fn save(&self, device: &Device) -> Result<()> {
        let (pid, span) = (self.pid.unwrap_or(0), self.span.clone().unwrap_or(0..0));
        let (is_finished, notes) = (u8::from(self.is_finished), self.notes.join("\n"));
        let text = format!("{pid} {is_finished} {} {}\n{notes}", span.start, span.end);
        let save = Script::code("print -r -- {} | cat > {}", &[&text, STARTUP]);
        device.require("store the start-up", &save).map(drop)
    }

    fn parse(text: &str) -> Option<Observed> {
        let mut lines = text.lines();
        let numbers = lines.next()?.split(' ').map(|it| it.parse::<u64>().ok());
        let [pid, is_finished, start, end] = numbers.collect::<Option<Vec<_>>>()?[..] else {
            return None;
        };
        Some(Observed {
            pid: u32::try_from(pid).ok().filter(|&pid| pid != 0),
            is_finished: is_finished != 0,
            span: (start < end).then_some(start..end),
            notes: lines.map(str::to_owned).collect(),
        })
    }
}

/// Adds the start-up's section and notes, if the recording is of one, and says whether it is.
pub fn attach_startup(session: &Session, draft: &Draft) -> Result<bool> {
    let Some(mut observed) = session
        .device
        .read(STARTUP)?
        .and_then(|it| Observed::parse(&it))
    else {
        return Ok(false);
    };
    let slice = section(&Recording::open(draft.path())?, &mut observed);
    add_attachment(draft.path(), NOTES, observed.notes.join("\n").as_bytes())?;
    let Some(slice) = slice else {
        return Ok(false);
    };
    let capture = Capture {
        slices: vec![slice],
        ..Capture::default()
    };
    add_attachment(draft.path(), ATTACHMENT, &capture.encode())?;
    Ok(true)
}

/// The main thread's part of the start-up, as far as it was recorded. The rest goes into the notes.
fn section(recording: &Recording, observed: &mut Observed) -> Option<Slice> {
    let (mut pid, mut first, mut last) = (observed.pid, u64::MAX, 0);
    // What keeps the records from being read is told later.
    let _ = recording.read(|_, record| {
        let stamp = match record {
            Record::Sample(sample) => sample.stamp,
            Record::Switch(switch) => switch.stamp,
            _ => return,
        };
        last = last.max(stamp.time);
        if *pid.get_or_insert(stamp.pid) == stamp.pid {
            first = first.min(stamp.time);
        }
    });
    let span = observed.span.clone().unwrap_or(first..last);
    let obstacle = if first >= span.end {
        Some("it was over before anything of the app was recorded")
    } else if observed.span.is_some() && !is_monotonic(recording) {
        Some("the samples are not on CLOCK_MONOTONIC")
    } else {
        None
    };
    if let Some(obstacle) = obstacle {
        (observed.notes).push(format!("the start-up has no section: {obstacle}"));
        return None;
    }
    let age = recording.meta().get("unrecorded_start_ms");
    let age = age
        .map(|ms| format!("the app's process ran for about {ms} ms before the recorder attached"));
    let missed = observed.span.as_ref().map(|span| {
        let ms = first.saturating_sub(span.start) / MS;
        format!("the launch's first {ms} ms are unrecorded, and the `{STARTUP_SECTION}` section begins after them")
    });
    let missed = Vec::from_iter(missed.into_iter().chain(age)).join("; ");
    observed
        .notes
        .extend((!missed.is_empty()).then_some(missed));
    let closed = match observed.is_finished {
        true => Closed::ByEnd,
        false => Closed::Never,
    };
    Some(Slice {
        pid: pid?,
        tid: pid?,
        name: STARTUP_SECTION.into(),
        start: span.start.max(first),
        end: span.end,
        closed: closed.into(),
    })
}
