//! The large inputs, each made when it is first needed and then kept.

mod graft;
mod grow;
mod hour;
pub mod system_trace;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use frameperf_perfdata::Recording;

use self::grow::{Stacks, grow};
use crate::census::Census;
pub use crate::lab::Input;
use crate::lab::Lab;
use crate::recorders::{FRAMEPERF, PERF, RUN, Recorder};
use crate::workloads::{compile, godot};

pub use self::hour::{FRAMES_IN_AN_HOUR, SAMPLES_IN_AN_HOUR};

pub fn make_all(lab: &Lab) -> Result<()> {
    let makers = [
        million,
        ten_million,
        repeated,
        hour_of_godot,
        hour_with_a_compilers_stacks,
        perf_raw,
        engine_recording,
        engine_perf_recording,
    ];
    makers.iter().try_for_each(|make| make(lab).map(drop))
}

/// `make` writes to the path that it is given, so that an interrupted run leaves no input behind.
fn cached(lab: &Lab, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<Input> {
    let mut folder = lab.settings.inputs.clone();
    if lab.settings.quick {
        folder.push("quick");
    }
    let path = std::path::absolute(folder.join(name))?;
    if !path.exists() {
        eprintln!("making {}", path.display());
        fs::create_dir_all(&folder)?;
        let partial = path.with_extension(format!("partial-{}", std::process::id()));
        make(&partial).with_context(|| format!("cannot make {}", path.display()))?;
        fs::rename(partial, &path)?;
    }
    Ok(Input(path))
}

fn record(lab: &Lab, recorder: Recorder, hertz: usize, workload: &str, path: &Path) -> Result<()> {
    recorder.record(lab, hertz, workload)?;
    fs::copy(lab.path(recorder.file), path)?;
    recorder.discard(lab)
}

/// The source of the other recordings of compiles. Its length depends on the machine.
pub fn all_compiles(lab: &Lab) -> Result<Input> {
    cached(lab, "compiles.data", |path| {
        let compiles = vec![compile(lab); lab.scale(1, 12)];
        record(lab, FRAMEPERF, 4000, &compiles.join("; "), path)
    })
}

/// The first 200,000 samples, as they were recorded.
pub fn compiles(lab: &Lab) -> Result<Input> {
    cached(lab, "compiles-200k.data", |path| {
        let real = all_compiles(lab)?.0;
        let samples = (Census::of(&real)?.samples as usize).min(200_000);
        grow(&real, samples, Stacks::Repeated, path)
    })
}

/// One compile, with perf's copies of the stack.
pub fn perf_raw(lab: &Lab) -> Result<Input> {
    cached(lab, "perf-raw.data", |path| {
        record(lab, PERF, 1000, &compile(lab), path)
    })
}

pub fn million(lab: &Lab) -> Result<Input> {
    grafted(lab, "grown-1m.data", 1)
}

pub fn ten_million(lab: &Lab) -> Result<Input> {
    grafted(lab, "grown-10m.data", 10)
}

fn grafted(lab: &Lab, name: &str, millions: usize) -> Result<Input> {
    let samples = millions * lab.scale(10_000, 1_000_000);
    cached(lab, name, |path| {
        grow(&all_compiles(lab)?.0, samples, Stacks::Grafted, path)
    })
}

/// Ten times the samples of [`compiles`], and no new stack.
pub fn repeated(lab: &Lab) -> Result<Input> {
    cached(lab, "repeated.data", |path| {
        let real = compiles(lab)?.0;
        grow(
            &real,
            10 * Census::of(&real)?.samples as usize,
            Stacks::Repeated,
            path,
        )
    })
}

/// At a rate that gives an hour at least its samples, on this machine.
fn seconds_of_godot(lab: &Lab, name: &str, recorder: Recorder) -> Result<Input> {
    cached(lab, name, |path| {
        const TRIAL_HERTZ: usize = 4000;
        let game = godot(lab)?;
        record(lab, recorder, TRIAL_HERTZ, &game, path)?;
        let lack = hour::share_to_keep(&Recording::open(path)?)?;
        // With a margin, since two runs differ.
        record(
            lab,
            recorder,
            (1.2 * lack * TRIAL_HERTZ as f64) as usize,
            &game,
            path,
        )
    })
}

pub fn hour_of_godot(lab: &Lab) -> Result<Input> {
    cached(lab, "hour.data", |path| {
        let game = seconds_of_godot(lab, "godot.data", RUN.unprivileged())?;
        hour::write(&game.0, None, frames_of_hour(lab), path)
    })
}

/// They are twice as deep as a game's, and far more varied. If root records it, it also has the
/// stack of every wait, every wake-up, and the switches of all other programs.
pub fn hour_with_a_compilers_stacks(lab: &Lab) -> Result<Input> {
    cached(lab, "hour-of-compiles.data", |path| {
        let game = seconds_of_godot(lab, "godot-in-full.data", RUN)?;
        hour::write(
            &game.0,
            Some(&all_compiles(lab)?.0),
            frames_of_hour(lab),
            path,
        )
    })
}

pub fn frames_of_hour(lab: &Lab) -> usize {
    lab.scale(FRAMES_IN_AN_HOUR / 100, FRAMES_IN_AN_HOUR)
}

/// 500,000 functions. Compiling them all would be slow, so one unit's object file is copied, with a
/// number for the `NNNN` in each name of its symbol table and its debug information.
fn engine_library(lab: &Lab) -> Result<Input> {
    cached(lab, "libengine.so", |path| {
        let mut unit =
            fs::read(lab.build_with("engine_unit.cpp", "-c -g -fPIC -fvisibility=hidden")?)?;
        let places: Vec<_> = (0..unit.len())
            .filter(|&at| unit[at..].starts_with(b"unit_NNNN"))
            .collect();
        for number in 0..lab.scale(10, 1000) {
            let name = format!("unit_{number:04}");
            for &at in &places {
                unit[at..at + name.len()].copy_from_slice(name.as_bytes());
            }
            fs::write(lab.path(&format!("{name}.o")), &unit)?;
        }
        let library = Input(path.to_owned());
        lab.shell(&format!(
            "g++ -shared -fuse-ld=lld -Wl,--build-id unit_*.o -o {library} && rm unit_*.o"
        ))
        .map(drop)
    })
}

/// The workload that loads the library, and runs it for `ms` on each thread.
pub fn engine(lab: &Lab, ms: usize, threads: usize) -> Result<String> {
    let host = cached(lab, "engine_host", |path| {
        fs::copy(lab.build_with("engine_host.cpp", "-rdynamic")?, path)?;
        Ok(())
    })?;
    Ok(format!("{host} {} {ms} {threads}", engine_library(lab)?))
}

pub fn engine_recording(lab: &Lab) -> Result<Input> {
    record_engine(lab, "engine.data", FRAMEPERF, 4000)
}

/// It holds no names, so a report has to read the library's.
pub fn engine_perf_recording(lab: &Lab) -> Result<Input> {
    record_engine(lab, "engine-perf.data", PERF, 1000)
}

fn record_engine(lab: &Lab, name: &str, recorder: Recorder, hertz: usize) -> Result<Input> {
    cached(lab, name, |path| {
        let workload = engine(lab, lab.scale(300, 2500), 2)?;
        record(lab, recorder, hertz, &workload, path)
    })
}
