//! The scheduler's events in a trace.

use super::trace_line::TraceLine;
use crate::capture::{Capture, SchedEvent, SchedKind};

/// `None` if the line is not one of them.
pub fn read(line: &TraceLine, capture: &mut Capture) -> Option<()> {
    let mut add = |kind: SchedKind, (tid, name): (u32, &str), waker| {
        if tid != 0 {
            let (time, cpu, kind) = (line.time, line.cpu.into(), kind.into());
            capture.sched.push(SchedEvent {
                time,
                tid,
                cpu,
                kind,
                waker,
            });
            name.clone_into(capture.thread_names.entry(tid).or_default());
        }
    };
    match line.event {
        "sched_switch" => {
            let (before, after) = line.body.split_once(" ==> ")?;
            let is_preempted = before.rsplit_once("prev_state=")?.1.starts_with('R');
            let kind = if is_preempted {
                SchedKind::Preempted
            } else {
                SchedKind::Blocked
            };
            add(kind, thread(before, "prev_comm=", " prev_pid=")?, 0);
            add(SchedKind::In, thread(after, "next_comm=", " next_pid=")?, 0);
        }
        "sched_waking" | "sched_wakeup" => {
            let waker = if line.is_in_interrupt { 0 } else { line.tid };
            add(
                SchedKind::Woken,
                thread(line.body, "comm=", " pid=")?,
                waker,
            );
        }
        _ => return None,
    }
    Some(())
}

fn thread<'a>(text: &'a str, name_key: &str, tid_key: &str) -> Option<(u32, &'a str)> {
    let (name, rest) = text.strip_prefix(name_key)?.rsplit_once(tid_key)?;
    Some((rest.split(' ').next()?.parse().ok()?, name))
}
