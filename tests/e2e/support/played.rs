//! Recordings of a game that is played on paper, with its switches, waits and frames.

use std::path::Path;

use frameperf_frames::{ATTACHMENT, Capture, MarkedFrame};
use frameperf_perfdata::{Record, Switch};

use super::made::Made;

const MS: u64 = 1_000_000;
const BUDGET: u64 = 16 * MS;
const GAME: u32 = Made::PID;
const WORKER: u32 = 2;
const RIVAL: u32 = 3;
const FRAMES: u32 = 60;

const FUNCTIONS: [&str; 11] = [
    "main",
    "run_frame",
    "step_physics",
    "load_level",
    "decode_texture",
    "query_navmesh",
    "wait_for_vsync",
    "wait_for_disk",
    "thread_main",
    "rebuild_navmesh",
    "compress_replay",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// `decode_texture` runs for 24 ms.
    Busy,
    /// The game waits for 30 ms while the thread `worker` runs `rebuild_navmesh`.
    Lock,
    /// The thread `rival` takes the game's CPU for 36 ms.
    Starve,
    /// `wait_for_disk` sleeps for 1500 ms.
    Sleep,
    /// As `Busy`, and then the machine stands still for 163 ms.
    Stall,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flags {
    /// As `record --trace-offcpu` records.
    TraceOffCpu,
    /// As `record -e page-faults,task-clock` records a program that has frames.
    TwoEvents,
}

/// A frame works for 6 ms. Every twentieth has a fault, and the faults take turns.
pub struct Played {
    made: Made,
    /// The event of the clock. That of the waits follows it.
    clock: usize,
    frames: Vec<MarkedFrame>,
}

impl Played {
    pub const LATE_FRAMES: [u32; 3] = [10, 30, 50];

    pub fn write(path: &Path, flags: Flags, faults: &[Fault], first_second: u64) {
        let (events, meta): (&[&str], _) = match flags {
            Flags::TraceOffCpu => (
                &["task-clock", "context-switches"],
                ("trace_offcpu", "true"),
            ),
            Flags::TwoEvents => (
                &["page-faults", "task-clock", "context-switches"],
                ("first_state_event", "2"),
            ),
        };
        let mut made = Made::with_switches(path, events, &FUNCTIONS);
        made.writer.set_meta(meta.0, meta.1).unwrap();
        made.name_thread(WORKER, "worker");
        made.name_thread(RIVAL, "rival");
        made.time = first_second * 1000 * MS;
        let mut game = Played {
            made,
            clock: events.len() - 2,
            frames: Vec::new(),
        };
        let mut faults = faults.iter().copied().cycle();
        for number in 1..=FRAMES {
            game.frame(
                Self::LATE_FRAMES
                    .contains(&number)
                    .then(|| faults.next())
                    .flatten(),
            );
        }
        let capture = Capture {
            marked_frames: game.frames,
            ..Capture::default()
        };
        game.made
            .writer
            .add_attachment(ATTACHMENT, &capture.encode())
            .unwrap();
        game.made.finish();
    }

    fn frame(&mut self, fault: Option<Fault>) {
        let start = self.made.time;
        self.switch(GAME, None);
        if self.clock > 0 {
            // Page faults that say nothing of why a frame is late.
            self.made.sample_of(0, GAME, &stack("main;run_frame"), 1);
        }
        self.work(GAME, "main;run_frame;step_physics", 6);
        match fault {
            None => {}
            Some(Fault::Busy) => self.work(GAME, "main;run_frame;load_level;decode_texture", 24),
            Some(Fault::Stall) => {
                self.work(GAME, "main;run_frame;load_level;decode_texture", 24);
                self.made.time += 163 * MS;
            }
            Some(Fault::Lock) => self.away("main;run_frame;query_navmesh", false, |it| {
                it.turn(WORKER, "thread_main;rebuild_navmesh", 30);
            }),
            Some(Fault::Starve) => self.away("main;run_frame;step_physics", true, |it| {
                it.turn(RIVAL, "thread_main;compress_replay", 36);
            }),
            Some(Fault::Sleep) => self.away("main;run_frame;wait_for_disk", false, |it| {
                it.made.time += 1500 * MS
            }),
        }
        let end = self.made.time;
        self.frames.push(MarkedFrame {
            pid: GAME,
            tid: GAME,
            start,
            end,
            budget: BUDGET,
            ..MarkedFrame::default()
        });
        self.leave(GAME, "main;wait_for_vsync", false);
        self.made.time += BUDGET - (end - start) % BUDGET;
    }

    fn work(&mut self, tid: u32, names: &str, ms: u64) {
        for _ in 0..ms {
            self.made.time += MS / 2;
            self.made.sample_of(self.clock, tid, &stack(names), MS);
            self.made.time += MS / 2;
        }
    }

    fn turn(&mut self, tid: u32, names: &str, ms: u64) {
        self.switch(tid, None);
        self.work(tid, names, ms);
        self.leave(tid, "thread_main", false);
    }

    fn away(&mut self, names: &str, is_preempted: bool, meanwhile: impl FnOnce(&mut Self)) {
        self.leave(GAME, names, is_preempted);
        meanwhile(self);
        self.switch(GAME, None);
    }

    fn leave(&mut self, tid: u32, names: &str, is_preempted: bool) {
        self.made.sample_of(self.clock + 1, tid, &stack(names), 1);
        self.switch(tid, Some(is_preempted));
    }

    /// `leaves` says whether the thread was preempted, or is `None` if it arrives.
    fn switch(&mut self, tid: u32, leaves: Option<bool>) {
        let switch = Switch {
            stamp: self.made.stamp(tid),
            is_out: leaves.is_some(),
            preempted: leaves == Some(true),
            other: None,
        };
        self.made.writer.write(0, &Record::Switch(switch)).unwrap();
    }
}

fn stack(names: &str) -> Vec<usize> {
    let place = |name| FUNCTIONS.iter().position(|&it| it == name).unwrap();
    names.split(';').map(place).collect()
}
