//! Collects a recording's switches, waits and wake-ups into a [`Schedule`].

use frameperf_perfdata::{self as perfdata, Record, Recording, Stamp};
use frameperf_profile::{Change, Profile, Schedule, Step, Tid, Time, Waker};
use frameperf_symbols::printable;
use rustc_hash::FxHashSet;

use crate::events::{Events, Role};
use crate::lines::numbers;
use crate::replay::Replay;
use crate::runs::Run;

/// Bits of a tracepoint's `common_flags`: in a hard interrupt, a soft one, or an NMI.
const IN_INTERRUPT: u8 = 0x08 | 0x10 | 0x40;
const SWITCH_GAPS: &str = "switch_gaps";
const FLAGS_OFFSET: usize = 2;
/// Of the woken tid, where the recording does not describe its tracepoints.
const USUAL_TID_OFFSET: usize = 24;

pub struct Scheduler<'a> {
    events: &'a Events,
    /// For each event, where its samples would hold the woken tid.
    tid_offsets: Vec<usize>,
    schedule: Schedule,
    /// These repeat the switches of threads that have records of their own.
    cpu_wide: Vec<Change>,
    /// Whether a LOST record is the only sign of missing switches.
    loses_switches: bool,
    /// Rows of the samples, whose stacks are final only at the end.
    rows: Vec<(usize, Role)>,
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
            cpu_wide: Vec::new(),
            loses_switches: recording.stats().is_none_or(|it| it.lost_side_records > 0)
                && recording.attachments(SWITCH_GAPS).next().is_none(),
            rows: Vec::new(),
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
                    return self.rows.push((replay.sample_count(), role));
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
        let changes = match record {
            Record::Switch(switch) if switch.other.is_some() => &mut self.cpu_wide,
            _ => &mut self.schedule.changes,
        };
        changes.push(Change {
            time: Time(stamp.time),
            tid: Tid(tid),
            cpu: cpu_of(stamp),
            step,
        });
    }

    /// The sample in this row has the stack of a wait, and the time of its start.
    pub fn add_wait(&mut self, row: usize) {
        self.rows.push((row, Role::Wait));
    }

    /// Comes after the last change to any stack, and before the waits leave the samples.
    pub fn finish(mut self, recording: &Recording, runs: &[Run], profile: &mut Profile) {
        let changes = &mut self.schedule.changes;
        let switches = changes
            .iter()
            .filter(|it| matches!(it.step, Step::In | Step::Out { .. }));
        let followed: FxHashSet<Tid> = switches.map(|it| it.tid).collect();
        changes.extend(
            self.cpu_wide
                .iter()
                .filter(|it| !followed.contains(&it.tid)),
        );
        let kept = numbers(recording, "kept");
        let mut away = FxHashSet::default();
        for &(row, role) in self.rows.iter().filter(|it| it.0 < profile.samples.len()) {
            let sample = profile.samples.get(row);
            let (time, cpu, tid) = (sample.time, sample.cpu, profile.threads[sample.thread].tid);
            let mut add = |step| {
                self.schedule.changes.push(Change {
                    time,
                    tid,
                    cpu,
                    step,
                })
            };
            if !self.events.has_switches && away.remove(&tid) {
                add(Step::In);
            }
            if role == Role::Wait {
                add(Step::Leaving(sample.stack));
                if !self.events.has_switches && away.insert(tid) {
                    add(Step::Out {
                        is_preempted: false,
                    });
                }
            }
        }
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
        // A wait's sample comes before its switch, also where the clock does not tell them apart.
        (schedule.changes).sort_by_key(|it| (it.time, !matches!(it.step, Step::Leaving(_))));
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

fn cpu_of(stamp: Stamp) -> u16 {
    stamp.cpu.try_into().unwrap_or(u16::MAX)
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
