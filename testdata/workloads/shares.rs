//! shares MS: spends 50%, 30% and 20% of its time under three callers of one function.

use std::ffi::c_long;
use std::hint::black_box;

unsafe extern "C" {
    /// The process's CPU time in microseconds, which the standard library does not offer.
    safe fn clock() -> c_long;
}

struct Random(u64);

impl Random {
    fn around(&mut self, mean: u64) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        mean / 2 + self.0 % mean
    }
}

#[inline(never)]
fn work(steps: u64) -> u64 {
    (0..steps).fold(steps, |value, step| (value ^ step).wrapping_mul(value | 1))
}

#[inline(never)]
fn fifty(random: &mut Random) {
    black_box(work(random.around(50_000)));
}

#[inline(never)]
fn thirty(random: &mut Random) {
    black_box(work(random.around(30_000)));
}

#[inline(never)]
fn twenty(random: &mut Random) {
    black_box(work(random.around(20_000)));
}

fn main() {
    let ms = std::env::args().nth(1).and_then(|ms| ms.parse().ok());
    let ms: c_long = ms.expect("usage: shares MS");
    let mut random = Random(88_172_645_463_325_252);
    while clock() < ms * 1000 {
        fifty(&mut random);
        thirty(&mut random);
        twenty(&mut random);
    }
}
