//! Collects the times in which threads were off their CPUs.
//!
//! How long a thread stayed away is not stored; it follows from the thread's next record.

use frameperf_perfdata::{Record, Recording, Stamp};
use frameperf_profile::{
    Address, Completeness, Event, Function, Id, Library, Location, Origin, Profile, Sample,
    Samples, Stack, Thread, Time, Wait, Waits,
};
use rustc_hash::FxHashMap;

use crate::events::{Events, Role, WAITS, describe};
use crate::replay::Replay;

struct Begun {
    /// Of its own sample, or else of the next one.
    row: usize,
    bare: Option<Bare>,
    end: Option<Time>,
}

/// What a switch record tells of a wait that the kernel did not sample.
struct Bare {
    stamp: Stamp,
    thread: Id<Thread>,
    is_preempted: bool,
    /// The sample that has its stack, if the recorder read that while the thread was blocked.
    seen_in: Option<usize>,
}

pub struct WaitLog<'a> {
    events: &'a Events,
    sampled_by: Option<usize>,
    begun: Vec<Begun>,
    /// By tid, the wait that has not ended.
    open: FxHashMap<u32, usize>,
}

impl<'a> WaitLog<'a> {
    pub fn new(events: &'a Events) -> Self {
        Self {
            events,
            sampled_by: events.roles.iter().position(|&it| it == Role::Wait),
            begun: Vec::new(),
            open: FxHashMap::default(),
        }
    }

    /// Comes before `replay` takes the record in.
    pub fn follow(&mut self, event: usize, record: &Record, replay: &mut Replay) {
        let (stamp, begins, bare) = match record {
            Record::Sample(sample) => match self.events.role(event) {
                role @ (Role::Work | Role::Wait) => (sample.stamp, role == Role::Wait, None),
                _ => return,
            },
            Record::Switch(switch) if !switch.is_out => (switch.stamp, false, None),
            // These are the tids of the idle tasks, and of any number of tasks that were reaped.
            Record::Switch(switch)
                if self.sampled_by.is_none() && !matches!(switch.stamp.tid, 0 | u32::MAX) =>
            {
                let (stamp, is_preempted) = (switch.stamp, switch.preempted);
                let thread = replay.thread(stamp);
                (
                    stamp,
                    true,
                    Some(Bare {
                        stamp,
                        thread,
                        is_preempted,
                        seen_in: None,
                    }),
                )
            }
            _ => return,
        };
        if let Some(open) = self.open.remove(&stamp.tid) {
            self.begun[open].end = Some(Time(stamp.time));
        }
        if begins {
            self.open.insert(stamp.tid, self.begun.len());
            self.begun.push(Begun {
                row: replay.sample_count(),
                bare,
                end: None,
            });
        }
    }

    /// Gives the sample in `row` to a thread's open wait, if that began at `since` and has no stack
    /// yet. Returns the stamp of its start.
    pub fn place(&mut self, tid: u32, since: u64, row: usize) -> Option<Stamp> {
        let bare = self.begun[*self.open.get(&tid)?].bare.as_mut()?;
        (bare.stamp.time == since && !bare.is_preempted && bare.seen_in.is_none()).then_some(())?;
        bare.seen_in = Some(row);
        Some(bare.stamp)
    }

    /// Takes the waits' own samples out of the profile's. Comes after the last change to a stack.
    pub fn finish(self, recording: &Recording, profile: &mut Profile) {
        let work = profile.events.iter().find(|it| it.1.is_work).map(|it| it.0);
        let event = match self.sampled_by {
            Some(index) => describe(&recording.events()[index]),
            None => Event {
                name: "off-cpu".to_owned(),
                ..Event::default()
            },
        };
        let state_stacks = self.sampled_by.is_none().then(|| state_stacks(profile));
        let (mut samples, mut all) = (Samples::default(), Vec::with_capacity(self.begun.len()));
        let mut begun = self.begun.into_iter().peekable();
        for row in 0..=profile.samples.len() {
            while let Some(Begun { bare, end, .. }) = begun.next_if(|it| it.row <= row) {
                let leaving = match bare.zip(state_stacks) {
                    Some((
                        Bare {
                            seen_in: Some(row), ..
                        },
                        _,
                    )) => profile.samples.get(row),
                    Some((bare, stacks)) => bare.sample(stacks),
                    None => profile.samples.get(row),
                };
                all.extend(work.map(|event| Wait {
                    leaving: Sample { event, ..leaving },
                    end,
                    samples_before: samples.len(),
                }));
            }
            let sample = (row < profile.samples.len()).then(|| profile.samples.get(row));
            sample
                .into_iter()
                .filter(|it| it.event != WAITS)
                .for_each(|it| samples.push(it));
        }
        profile.samples = samples;
        profile.waits = Waits {
            all,
            event: Some(event),
            were_asked_for: self.events.waits_were_asked_for,
        };
    }
}

impl Bare {
    fn sample(self, [blocked, runnable]: [Id<Stack>; 2]) -> Sample {
        Sample {
            time: Time(self.stamp.time),
            weight: 1,
            stack: if self.is_preempted { runnable } else { blocked },
            thread: self.thread,
            event: WAITS,
            cpu: self.stamp.cpu.try_into().unwrap_or(u16::MAX),
            completeness: Completeness::Unknown,
        }
    }
}

/// Stacks whose only frame names the state, for waits whose place was not seen.
fn state_stacks(profile: &mut Profile) -> [Id<Stack>; 2] {
    let library = profile.libraries.push(Library {
        path: "[scheduler]".to_owned(),
        build_id: None,
        origin: Origin::Kernel,
        has_binary: false,
    });
    ["[blocked]", "[runnable]"].map(|name| {
        let function = Function::new(library, name.as_bytes(), true);
        let location = profile.locations.push(Location {
            function: profile.functions.push(function),
            address: Address(0),
            line: None,
            own_line: None,
            is_inlined: false,
        });
        profile.stacks.push(Stack {
            parent: None,
            location,
        })
    })
}
