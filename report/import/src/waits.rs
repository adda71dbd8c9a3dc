//! Collects the times in which threads were off their CPUs.
//!
//! How long a thread stayed away is not stored; it follows from the thread's next record.

use frameperf_perfdata::{Record, Recording, Stamp};
use frameperf_profile::{
    Address, Completeness, Event, Function, Id, Library, Location, Origin, Profile, Sample, Stack,
    Time, Wait, Waits,
};
use rustc_hash::FxHashMap;

use crate::events::{Events, Role, WAITS, describe};
use crate::options::LoadOptions;
use crate::replay::Replay;

/// Where a wait's stack comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Seen {
    /// The row of the kernel's sample, or of the stack that the recorder read meanwhile.
    Sample(u32),
    Blocked,
    Preempted,
}

/// A wait that has not ended.
struct Open {
    stamp: Stamp,
    seen: Seen,
}

pub struct WaitLog<'a> {
    events: &'a Events,
    sampled_by: Option<usize>,
    keeps_waits: bool,
    /// Their `samples_before` still count the samples of waits.
    waits: Vec<Wait>,
    seen: Vec<Seen>,
    /// By tid, each with its index.
    open: FxHashMap<u32, (Open, usize)>,
}

impl<'a> WaitLog<'a> {
    pub fn new(events: &'a Events, options: &LoadOptions) -> Self {
        Self {
            events,
            sampled_by: events.roles.iter().position(|&it| it == Role::Wait),
            keeps_waits: events.waits_were_asked_for || !options.skips_wait_rows,
            waits: Vec::new(),
            seen: Vec::new(),
            open: FxHashMap::default(),
        }
    }

    /// Comes before `replay` takes the record in.
    pub fn follow(&mut self, event: usize, record: &Record, replay: &mut Replay) {
        let row = replay.sample_count();
        let (stamp, begun) = match record {
            Record::Sample(sample) => match self.events.role(event) {
                Role::Work => (sample.stamp, None),
                Role::Wait => (sample.stamp, Some(Seen::Sample(row as u32))),
                _ => return,
            },
            Record::Switch(switch) if !switch.is_out => (switch.stamp, None),
            // These are the tids of the idle tasks, and of any number of tasks that were reaped.
            Record::Switch(switch)
                if self.sampled_by.is_none() && !matches!(switch.stamp.tid, 0 | u32::MAX) =>
            {
                let seen = if switch.preempted {
                    Seen::Preempted
                } else {
                    Seen::Blocked
                };
                (switch.stamp, Some(seen))
            }
            _ => return,
        };
        if let Some((_, index)) = self.open.remove(&stamp.tid)
            && let Some(wait) = self.waits.get_mut(index)
        {
            wait.end = Some(Time(stamp.time));
        }
        let Some(seen) = begun else {
            return;
        };
        self.open
            .insert(stamp.tid, (Open { stamp, seen }, self.waits.len()));
        if self.keeps_waits {
            self.seen.push(seen);
            self.waits.push(Wait {
                leaving: Sample {
                    time: Time(stamp.time),
                    weight: 1,
                    // `finish` fills these in.
                    stack: Id::new(0),
                    event: WAITS,
                    thread: replay.thread(stamp),
                    cpu: stamp.cpu.try_into().unwrap_or(u16::MAX),
                    completeness: Completeness::Unknown,
                },
                end: None,
                samples_before: row,
            });
        }
    }

    /// Gives the sample in `row` to a thread's open wait, if that began at `since` and has no stack
    /// yet. Returns the stamp of its start.
    pub fn place(&mut self, tid: u32, since: u64, row: usize) -> Option<Stamp> {
        let (open, index) = self.open.get_mut(&tid)?;
        (open.stamp.time == since && open.seen == Seen::Blocked).then_some(())?;
        open.seen = Seen::Sample(row as u32);
        if let Some(seen) = self.seen.get_mut(*index) {
            *seen = open.seen;
        }
        Some(open.stamp)
    }

    /// Takes the waits' own samples out of the profile's. Comes after the last change to a stack.
    pub fn finish(mut self, recording: &Recording, profile: &mut Profile) {
        let work = profile.events.iter().find(|it| it.1.is_work).map(|it| it.0);
        let event = match self.sampled_by {
            Some(index) => describe(&recording.events()[index]),
            None => Event {
                name: "off-cpu".to_owned(),
                ..Event::default()
            },
        };
        let state_stacks = self.sampled_by.is_none().then(|| state_stacks(profile));
        let [blocked, runnable] = state_stacks.unwrap_or([Id::new(0); 2]);
        let (mut row, mut before) = (0, 0);
        for (wait, seen) in self.waits.iter_mut().zip(self.seen) {
            let passed = row..wait.samples_before;
            before += passed
                .filter(|&it| profile.samples.get(it).event != WAITS)
                .count();
            row = std::mem::replace(&mut wait.samples_before, before);
            match seen {
                Seen::Sample(row) => wait.leaving = profile.samples.get(row as usize),
                Seen::Blocked => wait.leaving.stack = blocked,
                Seen::Preempted => wait.leaving.stack = runnable,
            }
            wait.leaving.event = work.unwrap_or(WAITS);
        }
        profile.samples.retain(|it| it.event != WAITS);
        profile.waits = Waits {
            all: work.map_or_else(Vec::new, |_| self.waits),
            event: Some(event),
            were_asked_for: self.events.waits_were_asked_for,
        };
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
