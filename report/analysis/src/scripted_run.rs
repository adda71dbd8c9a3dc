//! For tests: a game's samples, states and frames, told step by step.

use std::ops::Range;

use frameperf_fixture::Fixture;
use frameperf_frames::{Closed, MarkedFrame, Rules, Slice};
use frameperf_import::{Part, join};
use frameperf_profile::{Change, Id, Profile, Sample, Step, Tid, Time, Waker};

pub const MS: u64 = 1_000_000;
pub const BUDGET: u64 = 16 * MS;
pub const GAME: Tid = Tid(10);
pub const WORKER: Tid = Tid(11);
pub const RENDERER: Tid = Tid(12);

/// A program's life, told step by step. One sample stands for a millisecond.
pub struct Run {
    pub fixture: Fixture,
    pub now: u64,
    pub cpu: u16,
}

impl Run {
    pub fn new() -> Self {
        let mut fixture = Fixture::new();
        fixture
            .thread(WORKER.0, "worker")
            .thread(RENDERER.0, "RenderThread");
        fixture.profile.events[Id::new(0)].excludes_kernel = true;
        Self {
            fixture,
            now: 1000 * MS,
            cpu: 0,
        }
    }

    /// Twenty smooth frames of 6 ms.
    pub fn warmed_up() -> Self {
        let mut run = Self::new();
        (0..20).for_each(|_| run.frame(|it| it.work(GAME, "main;update", 6)));
        run
    }

    pub fn step(&mut self, tid: Tid, step: Step) {
        let (time, cpu) = (self.now, self.cpu);
        self.fixture.profile.schedule.changes.push(Change {
            time: Time(time),
            tid,
            cpu,
            step,
        });
    }

    pub fn sample(&mut self, stack: &str) -> Sample {
        let mut samples = std::mem::take(&mut self.fixture.profile.samples);
        let sample = self.fixture.add(stack, MS).profile.samples.get(0);
        std::mem::swap(&mut samples, &mut self.fixture.profile.samples);
        sample
    }

    pub fn work(&mut self, tid: Tid, stack: &str, ms: u64) {
        for _ in 0..ms {
            let (time, thread) = (self.now + MS / 2, Id::new((tid.0 - GAME.0) as usize));
            let sample = Sample {
                time: Time(time),
                thread,
                ..self.sample(stack)
            };
            self.fixture.profile.samples.push(sample);
            self.now += MS;
        }
    }

    pub fn turn(&mut self, tid: Tid, stack: &str, ms: u64) {
        self.step(tid, Step::In);
        self.work(tid, stack, ms);
        self.step(
            tid,
            Step::Out {
                is_preempted: false,
            },
        );
    }

    pub fn away(&mut self, is_preempted: bool, meanwhile: impl FnOnce(&mut Self)) {
        self.step(GAME, Step::Out { is_preempted });
        meanwhile(self);
        self.step(GAME, Step::In);
    }

    /// The stack of the wait that the thread is about to begin.
    pub fn leave(&mut self, tid: Tid, stack: &str) {
        let stack = self.sample(stack).stack;
        self.step(tid, Step::Leaving(stack));
    }

    /// Tells what another thread did on its own CPU, from now. The time is then put back.
    pub fn beside(&mut self, body: impl FnOnce(&mut Self)) {
        let (now, cpu) = (self.now, self.cpu);
        self.cpu += 1;
        body(self);
        (self.now, self.cpu) = (now, cpu);
    }

    /// Forty frames, in the last of which `body` gets 30 ms of a job in place of 1.
    pub fn with_jobs(body: impl Fn(&mut Self, u64)) -> Self {
        let mut run = Self::new();
        for ms in [1; 39].into_iter().chain([31]) {
            run.frame(|run| {
                run.work(GAME, "main;update", 5);
                body(run, ms);
            });
        }
        run
    }

    pub fn mark(&mut self, start: u64) {
        let frame = MarkedFrame {
            pid: GAME.0,
            tid: GAME.0,
            start,
            end: self.now,
            budget: BUDGET,
            is_unfinished: false,
            ..MarkedFrame::default()
        };
        self.fixture.profile.capture.marked_frames.push(frame);
    }

    pub fn frame(&mut self, body: impl FnOnce(&mut Self)) {
        let start = self.now;
        self.step(GAME, Step::In);
        body(self);
        self.mark(start);
        self.step(
            GAME,
            Step::Out {
                is_preempted: false,
            },
        );
        self.now += 10 * MS;
    }

    pub fn section(&mut self, name: &str, time: Range<u64>, closed: Closed) {
        self.fixture.profile.capture.slices.push(Slice {
            pid: GAME.0,
            tid: GAME.0,
            name: name.into(),
            start: time.start,
            end: time.end,
            closed: closed.into(),
        });
    }

    pub fn finish(self) -> Profile {
        let mut profile = self.fixture.profile;
        // Threads that ran side by side were told one after the other.
        let mut samples = Vec::from_iter(std::mem::take(&mut profile.samples).iter());
        samples.sort_by_key(|it| it.time);
        samples.into_iter().for_each(|it| profile.samples.push(it));
        profile.schedule.changes.sort_by_key(|it| it.time);
        profile.schedule.ends.push(Time(self.now));
        profile.schedule.last_own_change = Time(self.now);
        join(
            vec![Part::new("run".as_ref(), profile)],
            &[],
            &Rules::default(),
        )
        .unwrap()
    }
}

pub fn locked_frame(sees_kernel: bool) -> Run {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        run.work(GAME, "main;update", 6);
        if sees_kernel {
            let stack = run.sample("main;query;libc!lock;kernel!schedule").stack;
            run.step(GAME, Step::Leaving(stack));
        }
        run.away(false, |run| {
            run.turn(WORKER, "rebuild", 20);
            if sees_kernel {
                run.step(GAME, Step::Woken(Waker::Thread(WORKER)));
            }
            run.now += MS;
        });
    });
    run
}

/// The last frame sleeps in `load`, while a worker mixes audio as it always does.
pub fn sleep_beside_a_mixer() -> Run {
    let mut run = Run::new();
    for is_late in [false; 20].into_iter().chain([true]) {
        run.frame(|run| {
            let start = run.now;
            run.work(GAME, "main;update", 6);
            if is_late {
                let stack = run.sample("main;load;libc!nanosleep;kernel!schedule").stack;
                run.step(GAME, Step::Leaving(stack));
                run.away(false, |run| run.now += 30 * MS);
            }
            let length = (run.now - start) / MS;
            (run.now, run.cpu) = (start, 1);
            run.turn(WORKER, "mix_audio", length);
            run.cpu = 0;
        });
    }
    run
}

pub fn spinning_frame() -> Run {
    Run::with_jobs(|run, ms| {
        run.beside(|run| run.turn(WORKER, "rebuild", ms));
        run.work(GAME, "main;finish_jobs", ms);
        run.work(GAME, "main;draw", 1);
    })
}

pub fn two_hops() -> Run {
    Run::with_jobs(|run, ms| {
        run.beside(|run| run.turn(RENDERER, "upload", ms));
        run.leave(GAME, "main;finish_jobs;libc!futex");
        run.away(false, |run| {
            run.step(WORKER, Step::In);
            run.now += 1000;
            run.leave(WORKER, "job;libc!lock");
            run.step(
                WORKER,
                Step::Out {
                    is_preempted: false,
                },
            );
            run.now += ms * MS;
            run.turn(WORKER, "job", 1);
        });
    })
}
