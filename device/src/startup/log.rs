//! What `logcat -v threadtime` says of one app's start.

use super::clock::nanoseconds;
use super::milestone::Milestone;
use crate::units::MS;

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    Started {
        pid: u32,
        for_activity: bool,
    },
    Drawn {
        milestone: Milestone,
        ms: u64,
    },
    /// The process and the user, which Android logs in another order than it declares.
    Crashed {
        ids: [u32; 2],
        cause: String,
    },
    Died {
        pid: u32,
    },
}

pub struct Line {
    /// Nanoseconds since the full hour, local time.
    pub time: u64,
    pub event: Event,
}

impl Line {
    pub fn parse(text: &str, package: &str) -> Option<Line> {
        let (heading, message) = text.split_once(": ")?;
        let [_date, time, _pid, _tid, _level, tag] = Vec::from_iter(heading.split_whitespace())[..]
        else {
            return None;
        };
        let (minutes, seconds) = time.split_once(':')?.1.split_once(':')?;
        let time = u64::from(minutes.parse::<u8>().ok()?) * 60_000 * MS + nanoseconds(seconds)?;
        let event = match tag {
            "ActivityManager" | "ActivityTaskManager" => drawn(message, package),
            _ => process_event(tag, message, package),
        }?;
        Some(Line { time, event })
    }
}

fn drawn(message: &str, package: &str) -> Option<Event> {
    let (milestone, rest) = match message.strip_prefix("Displayed ") {
        Some(rest) => (Milestone::FirstFrame, rest),
        None => (Milestone::FullyDrawn, message.strip_prefix("Fully drawn ")?),
    };
    let (_, times) = (rest.strip_prefix(package)?.strip_prefix('/')?).split_once(": ")?;
    // Up to Android 9, a total follows if another activity came first without drawing.
    let last = times.rsplit_once('+')?.1;
    let ms = duration_ms(last.split([')', ' ']).next()?)?;
    Some(Event::Drawn { milestone, ms })
}

/// Such as `1m2s30ms`.
fn duration_ms(text: &str) -> Option<u64> {
    let (mut rest, mut total) = (text.strip_suffix("ms")?, 0);
    for (unit, ms) in [('m', 60_000), ('s', 1000)] {
        if let Some((count, after)) = rest.split_once(unit) {
            total += u64::from(count.parse::<u8>().ok()?) * ms;
            rest = after;
        }
    }
    Some(total + u64::from(rest.parse::<u16>().ok()?))
}

fn process_event(tag: &str, message: &str, package: &str) -> Option<Event> {
    let fields = Vec::from_iter(message.trim_matches(['[', ']']).split(','));
    let is_ours = |process: &str| process.split(':').next() == Some(package);
    Some(match (tag, &fields[..]) {
        ("am_proc_start", [_user, pid, _uid, name, purpose, ..]) if is_ours(name) => {
            Event::Started {
                pid: pid.parse().ok()?,
                for_activity: purpose.contains("activity"),
            }
        }
        ("am_proc_died", [_user, pid, name, ..]) if is_ours(name) => Event::Died {
            pid: pid.parse().ok()?,
        },
        ("am_crash", [first, second, name, _flags, kind, text, ..]) if is_ours(name) => {
            Event::Crashed {
                ids: [first.parse().ok()?, second.parse().ok()?],
                cause: format!("{kind}: {text}"),
            }
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<Event> {
        let line = Line::parse(&format!("03-09 23:02:01.250  612  640 I {text}"), "com.a")?;
        assert_eq!(line.time, 121_250 * MS);
        Some(line.event)
    }

    #[test]
    fn reads_each_versions_wording() {
        use Milestone::{FirstFrame, FullyDrawn};
        for (text, milestone, ms) in [
            (
                "ActivityManager: Displayed com.a/.B: +90ms (total +1s2ms)",
                FirstFrame,
                1002,
            ),
            (
                "ActivityTaskManager: Displayed com.a/b.C$D: +412ms",
                FirstFrame,
                412,
            ),
            (
                "ActivityTaskManager: Displayed com.a/.B for user 10: +2s0ms",
                FirstFrame,
                2000,
            ),
            (
                "ActivityTaskManager: Fully drawn com.a/.B: +1m3s40ms",
                FullyDrawn,
                63_040,
            ),
        ] {
            assert_eq!(parse(text), Some(Event::Drawn { milestone, ms }), "{text}");
        }
        assert_eq!(
            parse("am_proc_start: [0,77,10100,com.a:ui,next-top-activity,{com.a/com.a.B}]"),
            Some(Event::Started {
                pid: 77,
                for_activity: true
            })
        );
        assert_eq!(
            parse("am_proc_died: [0,77,com.a]"),
            Some(Event::Died { pid: 77 })
        );
    }

    #[test]
    fn passes_over_other_apps_and_damage() {
        for text in [
            "ActivityManager: Displayed com.ab/.B: +90ms",
            "ActivityManager: Displayed com.a/.B: +99999999999999999999ms",
            "ActivityManager: Displayed com.a/.B: ",
            "am_proc_died: [0,77,com.a.test]",
            "am_crash: [77,0,com.a]",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
