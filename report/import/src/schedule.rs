//! Collects a recording's switches, waits and wake-ups into a [`Schedule`].

use std::collections::hash_map::Entry;

use frameperf_perfdata::{self as perfdata, Record, Recording, Stamp};
use frameperf_profile::{Change, Id, Profile, Schedule, Step, Tid, Time, Waker};
use frameperf_symbols::printable;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::events::{Events, Role};
use crate::lines::numbers;
use crate::replay::Replay;
use crate::runs::Run;

/// Bits of a tracepoint's `common_flags`: in a hard interrupt, a soft one, or an NMI.
const IN_INTERRUPT: u8 = 0x08 | 0x10 | 0x40;
/// A wait's stack is read some time after its switch. Up to so many changes later, it is put in
/// place at once.
const MOST_OVERTAKEN: usize = 1 << 14;
const SWITCH_GAPS: &str = "switch_gaps";
const FLAGS_OFFSET: usize = 2;
/// Of the woken tid, where the recording does not describe its tracepoints.
const USUAL_TID_OFFSET: usize = 24;

pub struct Scheduler<'a> {
    events: &'a Events,
    /// For each event, where its samples would hold the woken tid.
    tid_offsets: Vec<usize>,
    schedule: Schedule,
    /// When each thread had its first switch record of its own. A whole CPU's repeat those.
    followed_since: FxHashMap<Tid, Time>,
    has_cpu_wide: bool,
    /// Whether a LOST record is the only sign of missing switches.
    loses_switches: bool,
    /// Without switch records: the threads whose last sample was of a wait.
    away: FxHashSet<Tid>,
    last_time: Time,
}

impl<'a> Scheduler<'a> {
    pub fn new(recording: &Recording, events: &'a Events) -> Self {
        let offset =
            |it: &perfdata::Event| tid_offset(recording, &it.name).unwrap_or(USUAL_TID_OFFSET);
        Self {
            events,
            tid_offsets: recording.events().iter().map(offset).collect(),
            schedule: Schedule::default(),
            followed_since: FxHashMap::default(),
            has_cpu_wide: false,
            loses_switches: recording.stats().is_none_or(|it| it.lost_side_records > 0)
                && recording.attachments(SWITCH_GAPS).next().is_none(),
            away: FxHashSet::default(),
            last_time: Time::ZERO,
        }
    }

    /// Comes before `replay` takes the record in.
    pub fn follow(&mut self, event: usize, record: &Record, replay: &mut Replay) {
        let (stamp, tid, step) = match record {
            Record::Sample(sample) => match self.events.role(event) {
                Role::Wake => {
                    let Some((tid, waker)) = wake(sample, self.tid_offsets[event]) else {
                        return;
                    };
                    replay.thread(sample.stamp);
                    (sample.stamp, tid, Step::Woken(waker))
                }
                role @ (Role::Work | Role::Wait) => {
                    self.last_time = self.last_time.max(Time(sample.stamp.time));
                    let row = (role == Role::Wait).then(|| replay.sample_count());
                    return self.add_sample(sample.stamp, row);
                }
                Role::Other => return,
            },
            // A task that was reaped has lost its id, so these are of any number of tasks.
            Record::Switch(switch) if switch.stamp.tid == u32::MAX => return,
            Record::Switch(switch) if switch.is_out => {
                let (stamp, is_preempted) = (switch.stamp, switch.preempted);
                replay.thread(stamp);
                (stamp, stamp.tid, Step::Out { is_preempted })
            }
            Record::Switch(switch) => (switch.stamp, switch.stamp.tid, Step::In),
            Record::Fork(task) if task.stamp.time != 0 => (task.stamp, task.tid, Step::Born),
            Record::Exit(task) => (task.stamp, task.tid, Step::Exited),
            Record::Lost { stamp, .. } if self.loses_switches => (*stamp, 0, Step::Lost),
            _ => return,
        };
        self.last_time = self.last_time.max(Time(stamp.time));
        let change = change_at(stamp, Tid(tid), step);
        match record {
            Record::Switch(switch) if switch.other.is_some() => {
                // Every CPU's idle task has this tid.
                if change.tid == Tid::NONE || self.followed_since.contains_key(&change.tid) {
                    return;
                }
                self.has_cpu_wide = true;
            }
            Record::Switch(_) => {
                if let Entry::Vacant(first) = self.followed_since.entry(change.tid) {
                    first.insert(change.time);
                    let is_repeat = |it: &mut Change| {
                        (it.time, it.tid, it.step) == (change.time, change.tid, step)
                    };
                    self.schedule.changes.pop_if(is_repeat);
                }
            }
            _ => {}
        }
        self.schedule.changes.push(change);
    }

    /// `wait` is the row of a sample that has the stack of a wait, and the time of its start.
    pub fn add_sample(&mut self, stamp: Stamp, wait: Option<usize>) {
        let (tid, infers_switches) = (Tid(stamp.tid), !self.events.has_switches);
        let changes = &mut self.schedule.changes;
        if infers_switches && self.away.remove(&tid) {
            changes.push(change_at(stamp, tid, Step::In));
        }
        let Some(row) = wait else {
            return;
        };
        // Stacks are final only at the end, so the row stands in for one.
        let leaving = change_at(stamp, tid, Step::Leaving(Id::new(row)));
        let recent = changes.iter().rev().take(MOST_OVERTAKEN);
        let later = recent.take_while(|it| order(it) > order(&leaving)).count();
        changes.insert(changes.len() - later, leaving);
        if infers_switches && self.away.insert(tid) {
            changes.push(change_at(
                stamp,
                tid,
                Step::Out {
                    is_preempted: false,
                },
            ));
        }
    }

    /// Comes after the last change to any stack, and before the waits leave the samples.
    pub fn finish(mut self, recording: &Recording, runs: &[Run], profile: &mut Profile) {
        self.schedule
            .changes
            .retain_mut(|change| match &mut change.step {
                Step::Leaving(row) if row.index() < profile.samples.len() => {
                    *row = profile.samples.get(row.index()).stack;
                    true
                }
                Step::Leaving(_) => false,
                Step::In | Step::Out { .. } if self.has_cpu_wide => {
                    (self.followed_since.get(&change.tid)).is_none_or(|&it| it <= change.time)
                }
                _ => true,
            });
        let kept = numbers(recording, "kept");
        let schedule = &mut self.schedule;
        for [start, end, _] in numbers(recording, SWITCH_GAPS) {
            schedule.ends.push(Time(start).min(self.last_time));
            schedule.changes.push(Change {
                time: Time(end),
                tid: Tid::NONE,
                cpu: 0,
                step: Step::Lost,
            });
        }
        for run in runs.iter().filter(|it| it.states_since != 0) {
            // Earlier births and samples would begin states whose ends went unseen.
            let time = Time(run.states_since);
            schedule
                .changes
                .retain(|it| !(Time(run.start)..time).contains(&it.time));
            let (tid, cpu, step) = (Tid::NONE, 0, Step::Lost);
            schedule.changes.insert(
                0,
                Change {
                    time,
                    tid,
                    cpu,
                    step,
                },
            );
        }
        // A sort takes half as much memory again.
        if !schedule.changes.is_sorted_by_key(order) {
            schedule.changes.sort_by_key(order);
        }
        let is_continued = |end| kept.binary_search_by_key(&end, |it| Time(it[0])).is_ok();
        let ends = kept.iter().map(|it| Time(it[1]));
        schedule
            .ends
            .extend(ends.filter(|&end| end < self.last_time && !is_continued(end)));
        schedule.ends.push(self.last_time);
        schedule.last_own_change = self.last_time;
        schedule.ends.sort_unstable();
        read_machine(recording, schedule);
        if !self.events.has_switches {
            schedule.missing.push(
                "there are no switch records, so each wait is inferred to last until its thread's \
                 next sample, and preemption counts as blocked; record with frameperf"
                    .to_owned(),
            );
        }
        profile.schedule = self.schedule;
    }
}

/// A wait's sample comes before its switch, also where the clock does not tell them apart.
fn order(change: &Change) -> (Time, bool) {
    (change.time, !matches!(change.step, Step::Leaving(_)))
}

fn change_at(stamp: Stamp, tid: Tid, step: Step) -> Change {
    Change {
        time: Time(stamp.time),
        tid,
        cpu: stamp.cpu.try_into().unwrap_or(u16::MAX),
        step,
    }
}

/// The woken thread and its waker.
fn wake(sample: &perfdata::Sample, tid_offset: usize) -> Option<(u32, Waker)> {
    let tid = u32::from_le_bytes(*sample.raw.get(tid_offset..)?.first_chunk()?);
    let is_interrupt = sample.raw.get(FLAGS_OFFSET)? & IN_INTERRUPT != 0 || sample.stamp.tid == 0;
    let waker = if is_interrupt {
        Waker::Interrupt
    } else {
        Waker::Thread(Tid(sample.stamp.tid))
    };
    Some((tid, waker))
}

fn tid_offset(recording: &Recording, event: &str) -> Option<usize> {
    let heading = format!("name: {}", event.split(':').nth(1)?);
    let mut formats = recording.tracepoints().iter().map(|it| &it.format);
    let format = formats.find(|it| it.lines().next() == Some(&heading))?;
    let (_, field) = format.split_once(" pid;")?;
    field
        .split_once("offset:")?
        .1
        .split(';')
        .next()?
        .parse()
        .ok()
}

fn read_machine(recording: &Recording, schedule: &mut Schedule) {
    let meta = |key: &str| recording.meta().get(key).into_iter();
    let capacities = meta("cpu_capacities").flat_map(|it| it.split(','));
    schedule.capacities.extend(capacities.filter_map(|it| {
        let (cpu, capacity) = it.split_once('=')?;
        cpu.parse::<u16>().ok().zip(capacity.parse::<u32>().ok())
    }));
    for [time, cpu, khz] in numbers(recording, "cpufreq") {
        if let (Ok(cpu), Ok(khz)) = (cpu.try_into(), khz.try_into()) {
            schedule
                .frequencies
                .entry(cpu)
                .or_default()
                .push((Time(time), khz));
        }
    }
    let mut version = recording
        .host()
        .os_release
        .split('.')
        .map(str::parse::<u32>);
    if let (Some(Ok(major)), Some(Ok(minor))) = (version.next(), version.next())
        && (major, minor) < (4, 17)
    {
        let note =
            "before Linux 4.17, switches do not tell preemption, so starved time counts as blocked";
        schedule.missing.push(note.to_owned());
    }
    let notes = meta("offcpu_missing").flat_map(|it| it.lines());
    schedule
        .missing
        .extend(notes.map(|it| printable(it.as_bytes()).into_owned()));
}
