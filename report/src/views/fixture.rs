//! Builds profiles for tests from stacks written as text.

use std::collections::HashMap;
use std::io::{self, Write};

use frameperf_frames::{Frame, Who, Work};

use crate::Selected;
use crate::profile::{
    Completeness, Event, Function, Id, Library, Location, Origin, Profile, Sample, Stack, Thread,
};

/// Samples go to the thread and the event that were named last.
pub struct Fixture {
    pub profile: Profile,
    locations: HashMap<String, Id<Location>>,
    stacks: HashMap<Stack, Id<Stack>>,
}

const PERIOD: u64 = 250_000;

const LIBRARIES: [(&str, &str, Origin); 4] = [
    ("", "/bin/app", Origin::App),
    ("libc", "/lib/libc.so", Origin::System),
    ("kernel", "[kernel.kallsyms]", Origin::Kernel),
    ("jit", "[JIT app cache]", Origin::Jit),
];

impl Fixture {
    /// Starts with the event `task-clock` and the thread `app`, whose pid and tid are 10.
    pub fn new() -> Self {
        let mut fixture = Self {
            profile: Profile {
                cmdline: "frameperf record -g ./app".to_owned(),
                arch: "arm64".to_owned(),
                ..Profile::default()
            },
            locations: HashMap::new(),
            stacks: HashMap::new(),
        };
        for (_, path, origin) in LIBRARIES {
            fixture.profile.libraries.push(Library {
                path: path.to_owned(),
                build_id: None,
                origin,
                has_binary: false,
            });
        }
        fixture.event("task-clock").thread(10, "app");
        fixture
    }

    pub fn event(&mut self, name: &str) -> &mut Self {
        self.profile.events.push(Event {
            name: name.to_owned(),
            kind: 1,
            config: self.profile.events.len() as u64 + 1,
            includes_off_cpu: false,
            counts_time: name.ends_with("-clock"),
        });
        self
    }

    pub fn thread(&mut self, tid: u32, name: &str) -> &mut Self {
        self.profile.threads.push(Thread {
            pid: 10,
            tid,
            name: name.to_owned(),
            process_name: "app".to_owned(),
        });
        self
    }

    /// One sample of `root;…;leaf`. A frame may start with `libc!`, `kernel!` or `jit!`.
    pub fn add(&mut self, stack: &str, weight: u64) -> &mut Self {
        self.add_frames(&stack.split(';').collect::<Vec<_>>(), weight)
    }

    pub fn add_frames(&mut self, frames: &[&str], weight: u64) -> &mut Self {
        let mut parent = None;
        for frame in frames {
            let location = self.location(frame);
            let stack = Stack { parent, location };
            let entry = self.stacks.entry(stack);
            parent = Some(*entry.or_insert_with(|| self.profile.stacks.push(stack)));
        }
        let time = self.now();
        let profile = &mut self.profile;
        profile.samples.push(Sample {
            time,
            weight,
            stack: parent.unwrap(),
            thread: Id::new(profile.threads.len() - 1),
            event: Id::new(profile.events.len() - 1),
            cpu: 0,
            completeness: Completeness::Whole,
        });
        self
    }

    /// `frames` frames of 4 ms with a budget of 5, of which every tenth calls `slow` for 6 ms more.
    pub fn game(frames: u32, slow: &str) -> Self {
        let mut fixture = Self::new();
        for number in 1..=frames {
            let start = fixture.now();
            let is_janky = number % 10 == 0;
            for _ in 0..16 {
                fixture.add("main;steady", PERIOD);
            }
            for _ in 0..if is_janky { 24 } else { 0 } {
                fixture.add_frames(&["main", "load", slow], PERIOD);
            }
            fixture.frame(start, fixture.now(), is_janky);
        }
        fixture
    }

    pub fn frame(&mut self, start: u64, end: u64, is_janky: bool) {
        let frames = &mut self.profile.timeline.frames;
        frames.push(Frame {
            number: frames.len() as u32 + 1,
            pid: 10,
            start,
            end,
            budget: 5_000_000,
            is_janky,
            work: vec![Work {
                thread: Who::Tid(10),
                phase: "frame",
                start,
                end,
            }],
            ..Frame::default()
        });
    }

    /// The time of the next sample.
    pub fn now(&self) -> u64 {
        1_000_250_000 + PERIOD * self.profile.samples.len() as u64
    }

    fn location(&mut self, frame: &str) -> Id<Location> {
        *self.locations.entry(frame.to_owned()).or_insert_with(|| {
            let (tag, name) = frame.split_once('!').unwrap_or(("", frame));
            let library = LIBRARIES.iter().position(|entry| entry.0 == tag).unwrap();
            let function = Function::new(Id::new(library), name.as_bytes(), true);
            let function = self.profile.functions.push(function);
            self.profile.locations.push(Location {
                function,
                address: 0x1000 + 0x10 * function.index() as u64,
                line: None,
                is_inlined: false,
            })
        })
    }
}

/// What a view prints for all of the samples.
pub fn text(
    fixture: &Fixture,
    view: impl FnOnce(&Selected, &mut dyn Write) -> io::Result<()>,
) -> String {
    let mut out = Vec::new();
    view(&Selected::all(&fixture.profile), &mut out).unwrap();
    String::from_utf8(out).unwrap()
}
