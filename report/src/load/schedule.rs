//! Collects a recording's switches, waits and wake-ups into a [`Schedule`].

use frameperf_perfdata::{self as perfdata, AttrFlag, Record, Recording, Stamp};
use frameperf_symbols::printable;
use rustc_hash::FxHashSet;

use super::is_one_of;
use super::lines::numbers;
use super::replay::Replay;
use crate::profile::{
    Change, Completeness, Event, Function, Id, Library, Location, Origin, Profile, Sample, Samples,
    Schedule, Stack, Step, Thread, Waker,
};

/// Bits of a tracepoint's `common_flags`: in a hard interrupt, a soft one, or an NMI.
const IN_INTERRUPT: u8 = 0x08 | 0x10 | 0x40;
const SWITCH_GAPS: &str = "switch_gaps";
const FLAGS_OFFSET: usize = 2;
/// Of the woken tid, where the recording does not describe its tracepoints.
const USUAL_TID_OFFSET: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Work,
    Wait,
    Wake { tid_offset: usize },
    Other,
}

/// A wait that has no sample of its own.
struct BareWait {
    samples_before: usize,
    stamp: Stamp,
    thread: Id<Thread>,
    is_preempted: bool,
}

pub struct Scheduler {
    roles: Vec<Role>,
    schedule: Schedule,
    /// These repeat the switches of threads that have records of their own.
    cpu_wide: Vec<Change>,
    has_switches: bool,
    /// Whether a LOST record is the only sign of missing switches.
    loses_switches: bool,
    /// Rows of the samples, whose stacks are final only at the end.
    rows: Vec<(usize, Role)>,
    /// `Some` if waits are to be shown though they have no samples.
    bare_waits: Option<Vec<BareWait>>,
    last_time: u64,
}

impl Scheduler {
    /// `None` unless the recording followed threads on and off their CPUs.
    pub fn of(recording: &Recording, wants_waits: bool) -> Option<Self> {
        let events = recording.events();
        let has_switches = events
            .iter()
            .any(|it| it.attr.flag(AttrFlag::ContextSwitch));
        let is_traced = recording
            .meta()
            .get("trace_offcpu")
            .is_some_and(|it| it == "true");
        if !has_switches && !is_traced {
            return None;
        }
        let first_state_event = first_state_event(recording);
        let users = &events[..first_state_event.unwrap_or(1).min(events.len())];
        let is_clock = |event| is_one_of(event, &["cpu-clock", "task-clock"]);
        let (work, wait) = (users.iter().position(is_clock).unwrap_or(0), users.len());
        let role = |(index, event): (usize, &perfdata::Event)| match event.name.as_str() {
            _ if index == work => Role::Work,
            _ if index < wait => Role::Other,
            name if name.starts_with("sched:sched_wak") => Role::Wake {
                tid_offset: tid_offset(recording, name).unwrap_or(USUAL_TID_OFFSET),
            },
            _ if index > wait => Role::Other,
            name if name.starts_with("sched:sched_switch") => Role::Wait,
            _ if is_traced || is_one_of(event, &["context-switches"]) => Role::Wait,
            _ => Role::Other,
        };
        let roles: Vec<Role> = events.iter().enumerate().map(role).collect();
        let work = events.get(work)?;
        let shows_bare_waits = wants_waits && !roles.contains(&Role::Wait);
        Some(Self {
            roles,
            schedule: Schedule {
                work_is_time: is_clock(work),
                samples_kernel: !work.attr.flag(AttrFlag::ExcludeKernel),
                ..Schedule::default()
            },
            cpu_wide: Vec::new(),
            has_switches,
            loses_switches: recording.stats().is_none_or(|it| it.lost_side_records > 0)
                && recording.attachments(SWITCH_GAPS).next().is_none(),
            rows: Vec::new(),
            bare_waits: shows_bare_waits.then(Vec::new),
            last_time: 0,
        })
    }

    /// Whether the profile's second event will be its waits.
    pub fn shows_waits(&self) -> bool {
        self.bare_waits.is_some() || self.roles.contains(&Role::Wait)
    }

    /// Wake-ups are evidence for verdicts, and no event of the profile's.
    pub fn is_wake(&self, event: usize) -> bool {
        matches!(self.roles.get(event), Some(Role::Wake { .. }))
    }

    /// How many samples the profile will have before the next record.
    pub fn sample_count(&self, replay: &Replay) -> usize {
        replay.sample_count() + self.bare_waits.as_ref().map_or(0, Vec::len)
    }

    /// Comes before `replay` takes the record in.
    pub fn follow(&mut self, event: usize, record: &Record, replay: &mut Replay) {
        let (stamp, tid, step) = match record {
            Record::Sample(sample) => match self.roles.get(event) {
                Some(&Role::Wake { tid_offset }) => {
                    let Some((tid, waker)) = wake(sample, tid_offset) else {
                        return;
                    };
                    replay.thread(sample.stamp);
                    (sample.stamp, tid, Step::Woken(waker))
                }
                Some(&role @ (Role::Work | Role::Wait)) => {
                    self.last_time = self.last_time.max(sample.stamp.time);
                    return self.rows.push((replay.sample_count(), role));
                }
                _ => return,
            },
            // A task that was reaped has lost its id, so these are of any number of tasks.
            Record::Switch(switch) if switch.stamp.tid == u32::MAX => return,
            Record::Switch(switch) if switch.is_out => {
                let (stamp, is_preempted) = (switch.stamp, switch.preempted);
                let thread = replay.thread(stamp);
                if let Some(waits) = self.bare_waits.as_mut().filter(|_| stamp.tid != 0) {
                    waits.push(BareWait {
                        samples_before: replay.sample_count(),
                        stamp,
                        thread,
                        is_preempted,
                    });
                }
                (stamp, stamp.tid, Step::Out { is_preempted })
            }
            Record::Switch(switch) => (switch.stamp, switch.stamp.tid, Step::In),
            Record::Fork(task) if task.stamp.time != 0 => (task.stamp, task.tid, Step::Born),
            Record::Exit(task) => (task.stamp, task.tid, Step::Exited),
            Record::Lost { stamp, .. } if self.loses_switches => (*stamp, 0, Step::Lost),
            _ => return,
        };
        self.last_time = self.last_time.max(stamp.time);
        let changes = match record {
            Record::Switch(switch) if switch.other.is_some() => &mut self.cpu_wide,
            _ => &mut self.schedule.changes,
        };
        changes.push(Change {
            time: stamp.time,
            tid,
            cpu: cpu_of(stamp),
            step,
        });
    }

    /// Comes after the last change to any stack, and before any to a weight.
    pub fn finish(mut self, recording: &Recording, profile: &mut Profile) {
        let changes = &mut self.schedule.changes;
        let switches = changes
            .iter()
            .filter(|it| matches!(it.step, Step::In | Step::Out { .. }));
        let followed: FxHashSet<u32> = switches.map(|it| it.tid).collect();
        changes.extend(
            self.cpu_wide
                .iter()
                .filter(|it| !followed.contains(&it.tid)),
        );
        let kept = numbers(recording, "kept");
        let mut away = FxHashSet::default();
        for &(row, role) in self.rows.iter().filter(|it| it.0 < profile.samples.len()) {
            let mut sample = profile.samples.get(row);
            let (time, cpu, tid) = (sample.time, sample.cpu, profile.threads[sample.thread].tid);
            let mut add = |step| {
                self.schedule.changes.push(Change {
                    time,
                    tid,
                    cpu,
                    step,
                })
            };
            if !self.has_switches && away.remove(&tid) {
                add(Step::In);
            }
            if role == Role::Wait {
                add(Step::Leaving(sample.stack));
                if !self.has_switches && away.insert(tid) {
                    add(Step::Out {
                        is_preempted: false,
                    });
                }
                continue;
            }
            sample.weight /= profile.thinning.weight_at(time);
            self.schedule.work.push(sample);
        }
        let schedule = &mut self.schedule;
        for [start, end, _] in numbers(recording, SWITCH_GAPS) {
            schedule.ends.push(start.min(self.last_time));
            schedule.changes.push(Change {
                time: end,
                tid: 0,
                cpu: 0,
                step: Step::Lost,
            });
        }
        let since = recording.meta().get("thread_states_since");
        if let Some(time) = since.and_then(|it| it.parse().ok()) {
            // Earlier births and samples would begin states whose ends went unseen.
            schedule.changes.retain(|it| it.time >= time);
            let (tid, cpu, step) = (0, 0, Step::Lost);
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
        schedule.changes.sort_by_key(|it| it.time);
        let is_continued = |end: u64| kept.binary_search_by_key(&end, |it| it[0]).is_ok();
        let ends = kept.iter().map(|it| it[1]);
        schedule
            .ends
            .extend(ends.filter(|&end| end < self.last_time && !is_continued(end)));
        schedule.ends.push(self.last_time);
        schedule.ends.sort_unstable();
        read_machine(recording, schedule);
        if !self.has_switches {
            schedule.missing.push(
                "there are no switch records, so each wait is inferred to last until its thread's \
                 next sample, and preemption counts as blocked; record with frameperf"
                    .to_owned(),
            );
        }
        if let Some(waits) = self.bare_waits {
            add_bare_waits(profile, &waits);
        }
        profile.schedule = self.schedule;
    }
}

/// Where the user's events end, in a recording whose thread states came unasked.
pub fn first_state_event(recording: &Recording) -> Option<usize> {
    recording.meta().get("first_state_event")?.parse().ok()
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
        Waker::Thread(sample.stamp.tid)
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
                .push((time, khz));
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

/// Gives each wait a sample whose only frame names the state, since no stack was seen.
fn add_bare_waits(profile: &mut Profile, waits: &[BareWait]) {
    let event = profile.events.push(Event {
        name: "off-cpu".to_owned(),
        kind: 0,
        config: 0,
        counts_time: true,
        includes_off_cpu: true,
    });
    let library = profile.libraries.push(Library {
        path: "[scheduler]".to_owned(),
        build_id: None,
        origin: Origin::Kernel,
        has_binary: false,
    });
    let stacks = ["[blocked]", "[runnable]"].map(|name| {
        let function = Function::new(library, name.as_bytes(), true);
        let location = profile.locations.push(Location {
            function: profile.functions.push(function),
            address: 0,
            line: None,
            is_inlined: false,
        });
        profile.stacks.push(Stack {
            parent: None,
            location,
        })
    });
    let mut samples = Samples::default();
    let mut waits = waits.iter().peekable();
    for row in 0..=profile.samples.len() {
        while let Some(wait) = waits.next_if(|it| it.samples_before <= row) {
            samples.push(Sample {
                time: wait.stamp.time,
                weight: 1,
                stack: stacks[usize::from(wait.is_preempted)],
                thread: wait.thread,
                event,
                cpu: cpu_of(wait.stamp),
                completeness: Completeness::Unknown,
            });
        }
        if row < profile.samples.len() {
            samples.push(profile.samples.get(row));
        }
    }
    profile.samples = samples;
}
