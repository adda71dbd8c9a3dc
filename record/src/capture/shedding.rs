//! Lowers the rate before samples would be lost. Each then weighs more, so shares stay right.
//!
//! Among many busy threads, ours gets its turn later than a ring fills. The first late turn already
//! loses samples, so the sign to go by is the length of the run queue.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::kernel::rates::Rates;
use crate::kernel::sys;

/// Of runnable threads for each CPU.
const CROWDED: usize = 8;
const CALM: usize = 4;
const LOOK_EVERY_NS: u64 = 3_000_000;
const RESTATE_EVERY_NS: u64 = 200_000_000;
const CALM_FOR_NS: u64 = 1_000_000_000;

pub struct Shedder {
    rates: Rates,
    /// `None` on Android, which hides it.
    load: Option<File>,
    cpus: usize,
    /// A command's events are ours too, so switching has us sampled.
    own_pid: Option<u32>,
    has_samples: bool,
    is_sparse: bool,
    switched_at: u64,
    looked_at: u64,
    restated_at: u64,
    pressed_at: u64,
}

impl Shedder {
    pub fn new(rates: Rates, cpus: usize, follows_command: bool) -> Shedder {
        Shedder {
            load: (rates.has_choice().then(|| File::open("/proc/loadavg").ok())).flatten(),
            rates,
            cpus,
            own_pid: follows_command.then(std::process::id),
            has_samples: false,
            is_sparse: false,
            switched_at: 0,
            looked_at: 0,
            restated_at: 0,
            pressed_at: 0,
        }
    }

    /// Whether a sample is of the rate that held at its time.
    pub fn counts(&mut self, is_sparse: bool, pid: u32, time: u64) -> bool {
        self.has_samples = true;
        let was_sparse = self.is_sparse != (time < self.switched_at);
        is_sparse == was_sparse && Some(pid) != self.own_pid
    }

    /// `is_behind` tells that the unwinder does not keep up. Call it after reading the rings.
    pub fn adapt(&mut self, now: u64, is_behind: bool) {
        if !self.has_samples || now < self.looked_at + LOOK_EVERY_NS {
            return;
        }
        self.looked_at = now;
        let limit = if self.is_sparse { CALM } else { CROWDED };
        if is_behind || self.runnable_threads() > Some(limit * self.cpus) {
            self.pressed_at = now;
        }
        let is_pressed = self.pressed_at > 0 && now < self.pressed_at + CALM_FOR_NS;
        // Samples from before the last switch must have been read.
        let may_switch = now > self.switched_at + RESTATE_EVERY_NS;
        if is_pressed != self.is_sparse && may_switch && self.rates.has_choice() {
            self.switched_at = self.rates.choose(is_pressed, sys::monotonic_time);
            (self.is_sparse, self.restated_at) = (is_pressed, now);
        } else if self.is_sparse && now > self.restated_at + RESTATE_EVERY_NS {
            self.rates.restate();
            self.restated_at = now;
        }
    }

    fn runnable_threads(&self) -> Option<usize> {
        let mut line = [0; 64];
        let len = self.load.as_ref()?.read_at(&mut line, 0).ok()?;
        let (before, _) = str::from_utf8(&line[..len]).ok()?.split_once('/')?;
        before.rsplit(' ').next()?.parse().ok()
    }
}
