//! The kernel's events, which come in bundles of one CPU each.

use rustc_hash::FxHashMap;

use super::clocks::{BOOTTIME, MONOTONIC_RAW, moved};
use super::wire::{Flat, Malformed, Value, take_field, take_varint};
use crate::parse::events::{Edge, Events, Leaving, Mark, Transfer, text};
use crate::traced::TrackKind;

/// In an event's flags: it was written in a hard or a soft interrupt.
const IN_INTERRUPT: u64 = 0x08 | 0x10;
const CLONE_THREAD: u64 = 0x10000;

#[derive(Default)]
pub struct Ftrace {
    /// By CPU, the thread that it last switched to.
    running: FxHashMap<u32, u32>,
    is_on_raw_clock: bool,
    /// Time, CPU, thread and waker of each `sched_wakeup`. It often runs on the woken thread's CPU
    /// and hides the waker, so it counts only in a trace without `sched_waking`.
    wakeups: Vec<(u64, u32, u32, u32)>,
    has_wakings: bool,
    /// When a thread made another, and the two. Only the whole trace tells the first one's process.
    clones: Vec<(u64, u32, u32)>,
    /// When which thread took which name.
    pub renames: Vec<(u64, u32, Vec<u8>)>,
    /// How often a CPU's buffer ran over.
    pub overruns: u64,
}

/// Where a bundle's events happened.
#[derive(Clone, Copy)]
struct Origin {
    cpu: u32,
    /// One instant on the bundle's clock and on the trace's.
    sync: (u64, u64),
}

impl Ftrace {
    pub fn read_bundle(&mut self, bundle: &[u8], events: &mut Events) -> Result<(), Malformed> {
        // Fields may come in any order, and the events need the others.
        let header = Flat::of(bundle)?;
        let origin = Origin {
            cpu: header.id(1),
            sync: (header.number(6), header.number(7)),
        };
        const RAW_CLOCK: u64 = 4;
        self.is_on_raw_clock = header.number(5) == RAW_CLOCK;
        let origin = match self.is_on_raw_clock {
            true => Origin {
                sync: (0, 0),
                ..origin
            },
            false => origin,
        };
        if header.number(3) != 0 {
            self.overruns += 1;
            self.running.remove(&origin.cpu);
        }
        self.read_compact(origin, header.bytes(4), events)?;
        let mut rest = bundle;
        while let Some(field) = take_field(&mut rest)? {
            if let (2, Value::Bytes(event)) = field {
                self.read_event(origin, event, events)?;
            }
        }
        Ok(())
    }

    /// After a loss of packets, nothing tells who is on a CPU.
    pub fn forget_running(&mut self) {
        self.running.clear();
    }

    /// Returns the clock of all that was added.
    pub fn finish(mut self, events: &mut Events) -> u32 {
        self.clones.sort_unstable();
        for (_, parent, child) in self.clones {
            if let Some(&pid) = events.thread_pids.get(&parent) {
                events.thread_pids.entry(child).or_insert(pid);
            }
        }
        if !self.has_wakings {
            for (time, cpu, tid, waker) in self.wakeups {
                events.schedule.wake(time, cpu, tid, waker);
            }
        }
        match self.is_on_raw_clock {
            true => MONOTONIC_RAW,
            false => BOOTTIME,
        }
    }

    fn read_event(
        &mut self,
        Origin { cpu, sync }: Origin,
        mut event: &[u8],
        events: &mut Events,
    ) -> Result<(), Malformed> {
        let (mut time, mut tid, mut flags, mut payload) = (0, 0, 0, (0, &[][..]));
        while let Some(field) = take_field(&mut event)? {
            match field {
                (1, Value::Number(number)) => time = moved(number, sync),
                (2, Value::Number(number)) => tid = number as u32,
                (5, Value::Number(number)) => flags = number,
                (kind, Value::Bytes(message)) => payload = (kind, message),
                _ => {}
            }
        }
        events.end = events.end.max(time);
        let waker = if flags & IN_INTERRUPT == 0 { tid } else { 0 };
        let (schedule, fields) = (&mut events.schedule, || Flat::of(payload.1));
        match payload.0 {
            PRINT => events.add_marker(time, tid, &text(fields()?.bytes(2))),
            KERNEL_MARK => {
                let mark = fields()?;
                let phase = [(1, b'B'), (2, b'E'), (4, b'C')]
                    .iter()
                    .find(|it| it.0 & mark.number(1) != 0);
                let (phase, value) = (phase.map_or(0, |it| it.1), mark.number(4));
                add_drivers_marker(
                    events,
                    (time, tid),
                    phase,
                    (mark.id(3), mark.bytes(2), value),
                );
            }
            DISPLAY_MARK => {
                let mark = fields()?;
                let (phase, value) = (mark.number(5) as u8, mark.number(6));
                add_drivers_marker(
                    events,
                    (time, tid),
                    phase,
                    (mark.id(1), mark.bytes(4), value),
                );
            }
            kind @ (FENCE_WAIT_START | FENCE_WAIT_END) => {
                let phase = if kind == FENCE_WAIT_START { b'B' } else { b'E' };
                add_drivers_marker(events, (time, tid), phase, (0, b"dma_fence_wait", 0));
            }
            SCHED_SWITCH => {
                let switch = fields()?;
                schedule.switch_out(time, cpu, switch.id(2), leaving(switch.number(4)));
                schedule.switch_in(time, cpu, switch.id(6));
                schedule.name_thread(time, switch.id(2), switch.bytes(1));
                schedule.name_thread(time, switch.id(6), switch.bytes(5));
                self.running.insert(cpu, switch.id(6));
            }
            SCHED_WAKING => {
                let waking = fields()?;
                self.has_wakings = true;
                schedule.wake(time, cpu, waking.id(2), waker);
                schedule.name_thread(time, waking.id(2), waking.bytes(1));
            }
            SCHED_WAKEUP if !self.has_wakings => {
                self.wakeups.push((time, cpu, fields()?.id(2), waker));
            }
            SCHED_BLOCKED_REASON => {
                let reason = fields()?;
                if reason.number(3) != 0 {
                    schedule.waited_for_io(time, reason.id(1));
                }
            }
            TASK_NEWTASK => {
                let task = fields()?;
                schedule.wake(time, cpu, task.id(1), tid);
                schedule.name_thread(time, task.id(1), task.bytes(2));
                match task.number(3) & CLONE_THREAD {
                    0 => _ = events.thread_pids.insert(task.id(1), task.id(1)),
                    _ => self.clones.push((time, tid, task.id(1))),
                }
            }
            TASK_RENAME => {
                let task = fields()?;
                // Newer kernels leave the tid out where a thread renames itself.
                let renamed = if task.id(1) == 0 { tid } else { task.id(1) };
                schedule.name_thread(time, renamed, task.bytes(3));
                self.renames.push((time, renamed, task.bytes(3).to_vec()));
            }
            BINDER_TRANSACTION => {
                let sent = fields()?;
                let transfer = Transfer::sent(sent.number(5) != 0, sent.number(7));
                events.binder.add(time, tid, sent.id(1), transfer);
            }
            BINDER_RECEIVED => (events.binder).add(time, tid, fields()?.id(1), Transfer::Received),
            kind => read_track(kind, payload.1, time, events)?,
        }
        Ok(())
    }

    /// Compact events name neither the thread that leaves nor the waker: both are whoever the CPU
    /// last switched to. While that is unknown, a wake-up by a thread is left out.
    fn read_compact(
        &mut self,
        Origin { cpu, sync }: Origin,
        mut message: &[u8],
        events: &mut Events,
    ) -> Result<(), Malformed> {
        let (mut columns, mut names) = ([&[][..]; 13], Vec::new());
        while let Some(field) = take_field(&mut message)? {
            match field {
                (5, Value::Bytes(name)) => names.push(name),
                (number @ ..13, Value::Bytes(column)) => columns[number as usize] = column,
                _ => {}
            }
        }
        let mut switches = Rows::of([1, 3, 6, 2].map(|it| columns[it]))?;
        let mut wakings = Rows::of([7, 8, 11, 12].map(|it| columns[it]))?;
        self.has_wakings |= wakings.row.is_some();
        // If the columns turn out to be damaged, it stays unknown.
        let mut running = match (&switches.row, &wakings.row) {
            (None, None) => return Ok(()),
            _ => self.running.remove(&cpu),
        };
        loop {
            let (row, is_switch) = match (switches.row, wakings.row) {
                (Some(switch), Some(waking)) if waking.time < switch.time => (waking, false),
                (Some(switch), _) => (switch, true),
                (None, Some(waking)) => (waking, false),
                (None, None) => break,
            };
            let (time, schedule) = (moved(row.time, sync), &mut events.schedule);
            events.end = events.end.max(time);
            if let Some(name) = names.get(row.name) {
                schedule.name_thread(time, row.tid, name);
            }
            if is_switch {
                if let Some(previous) = running.replace(row.tid) {
                    schedule.switch_out(time, cpu, previous, leaving(row.detail));
                }
                schedule.switch_in(time, cpu, row.tid);
                switches.advance()?;
            } else {
                let is_by_thread = row.detail & IN_INTERRUPT == 0;
                if let Some(waker) = if is_by_thread { running } else { Some(0) } {
                    schedule.wake(time, cpu, row.tid, waker);
                }
                wakings.advance()?;
            }
        }
        self.running.extend(running.map(|tid| (cpu, tid)));
        Ok(())
    }
}

const PRINT: u64 = 3;
const SCHED_SWITCH: u64 = 4;
const CPU_FREQUENCY: u64 = 11;
const CPU_FREQUENCY_LIMITS: u64 = 12;
const SCHED_WAKEUP: u64 = 17;
const SCHED_BLOCKED_REASON: u64 = 18;
const SCHED_WAKING: u64 = 20;
const BINDER_TRANSACTION: u64 = 50;
const BINDER_RECEIVED: u64 = 51;
const TASK_NEWTASK: u64 = 235;
const TASK_RENAME: u64 = 236;
const KERNEL_MARK: u64 = 331;
const GPU_FREQUENCY: u64 = 332;
const THERMAL_TEMPERATURE: u64 = 341;
const CDEV_UPDATE: u64 = 342;
const DISPLAY_MARK: u64 = 348;
const FENCE_WAIT_START: u64 = 417;
const FENCE_WAIT_END: u64 = 418;

/// Some drivers write atrace's markers as events of their own.
fn add_drivers_marker(
    events: &mut Events,
    (time, tid): (u64, u32),
    phase: u8,
    (owner, name, value): (u32, &[u8], u64),
) {
    let edge = match phase {
        b'B' => Edge::Begin(events.names.add(&text(name))),
        b'E' => Edge::End,
        b'C' => {
            let value = value as i64 as f64;
            return events.add_reading(TrackKind::Counter, owner, &text(name), time, value);
        }
        _ => return,
    };
    // Their pid is often a tid.
    events.marks.push(Mark {
        time,
        pid: 0,
        tid,
        edge,
    });
}

fn read_track(kind: u64, message: &[u8], time: u64, events: &mut Events) -> Result<(), Malformed> {
    // The fields of the owner, the name and the value. No message has a field 0.
    let (kind, owner, name, value) = match kind {
        CPU_FREQUENCY => (TrackKind::CpuFrequency, 2, 0, 1),
        CPU_FREQUENCY_LIMITS => (TrackKind::CpuLimit, 3, 0, 2),
        GPU_FREQUENCY => (TrackKind::GpuFrequency, 1, 0, 2),
        THERMAL_TEMPERATURE => (TrackKind::Temperature, 0, 4, 2),
        CDEV_UPDATE => (TrackKind::Cooling, 0, 2, 1),
        _ => return Ok(()),
    };
    let fields = Flat::of(message)?;
    let (name, value) = (text(fields.bytes(name)), fields.number(value) as i64);
    events.add_reading(kind, fields.id(owner), &name, time, value as f64);
    Ok(())
}

/// The bit for "preempted" differs between kernels, but is never among the low eight, of which
/// every sleep sets one.
fn leaving(state: u64) -> Leaving {
    const UNINTERRUPTIBLE: u64 = 2;
    /// Before Linux 4.14, it marks an uninterruptible sleep as that of an idle kernel thread.
    const NO_LOAD: u64 = 0x400;
    match state & 0xff {
        0 => Leaving::Runnable,
        _ if state & (UNINTERRUPTIBLE | NO_LOAD) == UNINTERRUPTIBLE => Leaving::Uninterruptible,
        _ => Leaving::Asleep,
    }
}

#[derive(Clone, Copy)]
struct Row {
    time: u64,
    tid: u32,
    name: usize,
    /// A switch's previous state, or a wake-up's flags.
    detail: u64,
}

/// Reads the columns of compact events side by side.
struct Rows<'a> {
    /// In the order of a row's fields.
    columns: [&'a [u8]; 4],
    row: Option<Row>,
}

impl<'a> Rows<'a> {
    fn of(columns: [&'a [u8]; 4]) -> Result<Self, Malformed> {
        let mut rows = Rows { columns, row: None };
        rows.advance()?;
        Ok(rows)
    }

    #[inline]
    fn advance(&mut self) -> Result<(), Malformed> {
        let [deltas, tids, names, details] = &mut self.columns;
        let before = self.row.take().map_or(0, |it| it.time);
        if !deltas.is_empty() {
            self.row = Some(Row {
                time: before.wrapping_add(take_varint(deltas)?),
                tid: take_varint(tids)? as u32,
                name: take_varint(names)? as usize,
                // Older versions wrote no flags.
                detail: take_varint(details).unwrap_or(0),
            });
        }
        Ok(())
    }
}
