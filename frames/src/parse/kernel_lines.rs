//! The kernel's own events in a trace's text.

use std::str::FromStr;

use super::events::{Events, Leaving, Transfer};
use super::trace_line::TraceLine;
use crate::traced::TrackKind;

/// `None` if the line is not one of them.
pub fn read(line: &TraceLine, events: &mut Events) -> Option<()> {
    let (time, cpu, body) = (line.time, line.cpu.into(), line.body);
    let schedule = &mut events.schedule;
    let mut thread = |text: &str, name_key: &str, tid_key: &str| {
        let (name, rest) = text.strip_prefix(name_key)?.rsplit_once(tid_key)?;
        let tid = rest.split(' ').next()?.parse().ok()?;
        schedule.name_thread(time, tid, name.as_bytes());
        Some(tid)
    };
    match line.event {
        "sched_switch" => {
            let (before, after) = body.split_once(" ==> ")?;
            let leaving = match before.rsplit_once("prev_state=")?.1.bytes().next() {
                Some(b'R') => Leaving::Runnable,
                Some(b'D') => Leaving::Uninterruptible,
                _ => Leaving::Asleep,
            };
            let previous = thread(before, "prev_comm=", " prev_pid=")?;
            let next = thread(after, "next_comm=", " next_pid=");
            schedule.switch_out(time, cpu, previous, leaving);
            schedule.switch_in(time, cpu, next?);
        }
        "sched_waking" | "sched_wakeup" => {
            let waker = if line.is_in_interrupt { 0 } else { line.tid };
            let woken = thread(body, "comm=", " pid=")?;
            schedule.wake(time, cpu, woken, waker);
        }
        "sched_blocked_reason" if value(body, "iowait") == Some(1) => {
            schedule.waited_for_io(time, value(body, "pid")?);
        }
        "binder_transaction" => {
            let flags = word(body, "flags")?.trim_start_matches("0x");
            let flags = u64::from_str_radix(flags, 16).ok()?;
            let transfer = Transfer::sent(word(body, "reply")? != "0", flags);
            (events.binder).add(time, line.tid, value(body, "transaction")?, transfer);
        }
        "binder_transaction_received" => {
            let id = value(body, "transaction")?;
            events.binder.add(time, line.tid, id, Transfer::Received);
        }
        _ => read_track(line, events)?,
    }
    Some(())
}

fn read_track(line: &TraceLine, events: &mut Events) -> Option<()> {
    let body = line.body;
    let (kind, owner, name, key) = match line.event {
        "cpu_frequency" => (TrackKind::CpuFrequency, value(body, "cpu_id")?, "", "state"),
        "cpu_frequency_limits" => (TrackKind::CpuLimit, value(body, "cpu_id")?, "", "max"),
        "gpu_frequency" => (TrackKind::GpuFrequency, value(body, "gpu_id")?, "", "state"),
        "thermal_temperature" => (
            TrackKind::Temperature,
            0,
            word(body, "thermal_zone")?,
            "temp",
        ),
        "cdev_update" => (TrackKind::Cooling, 0, word(body, "type")?, "target"),
        _ => return None,
    };
    events.add_reading(kind, owner, name, line.time, value(body, key)?);
    Some(())
}

/// What follows `key=`, up to the next space.
fn word<'a>(body: &'a str, key: &str) -> Option<&'a str> {
    (body.split(' ')).find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
}

fn value<T: FromStr>(body: &str, key: &str) -> Option<T> {
    word(body, key)?.parse().ok()
}
