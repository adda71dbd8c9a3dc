//! How much longer a program takes while it is recorded, and how much of that is the kernel's doing.

use anyhow::{Result, ensure};

use crate::lab::{Lab, cores};
use crate::recorders::FRAMEPERF;
use crate::series::Series;
use crate::table::{Row, Target, Unit};
use crate::workloads::{self, CROWD, Run, compile};

const HERTZ: usize = 1000;
/// High enough to lift the kernel's cost out of the noise.
const FLOOR_HERTZ: usize = 10_000;

pub fn against_a_discarding_sampler(lab: &Lab) -> Result<()> {
    lab.build("depth30.c")?;
    lab.build("discard.c")?;
    let steps = lab.scale(200_000_000, 1_000_000_000);
    kernel_cost(lab, &format!("./depth30 0 1 {}", steps / 2))?;
    let threads = format!("./depth30 0 {CROWD} {}", steps * cores()? / CROWD);
    slowdown(lab, &format!("{CROWD} busy threads"), &threads)?;
    slowdown(lab, "compile", &compile(lab))
}

fn kernel_cost(lab: &Lab, workload: &str) -> Result<()> {
    let [cost] = Series::measure(lab.rounds(), || {
        let alone = workloads::run(lab, "", workload)?;
        let (sampled, samples) = discard(lab, FLOOR_HERTZ, workload)?;
        Ok([(sampled.wall - alone.wall) / samples])
    })?;
    lab.show([Row::new(
        "Floor: the kernel's own cost of a dwarf sample, depth 30",
        cost,
        Unit::Microseconds,
    )]);
    Ok(())
}

fn slowdown(lab: &Lab, name: &str, workload: &str) -> Result<()> {
    let [ours, floor] = Series::measure(lab.rounds(), || {
        let alone = workloads::run(lab, "", workload)?;
        let (floor, _) = discard(lab, HERTZ, workload)?;
        let (ours, census) = FRAMEPERF.record(lab, HERTZ, workload)?;
        ensure_sampled("frameperf", &ours, HERTZ, census.samples)?;
        Ok([ours, floor].map(|run| 100.0 * (run.wall / alone.wall - 1.0)))
    })?;
    let measure = format!("Slowdown at {HERTZ} Hz, {name}, against a sampler that keeps nothing");
    lab.show([Row::excess(measure, &ours, &floor).target(Target::AtMost(1.0))]);
    Ok(())
}

/// Also returns how many samples the kernel wrote.
fn discard(lab: &Lab, hertz: usize, workload: &str) -> Result<(Run, f64)> {
    let run = workloads::run(lab, &format!("./discard {hertz} >samples"), workload)?;
    let samples = lab.read("samples")?.trim().parse()?;
    ensure_sampled("the discarding sampler", &run, hertz, samples)?;
    Ok((run, samples))
}

fn ensure_sampled(tool: &str, run: &Run, hertz: usize, samples: f64) -> Result<()> {
    let due = run.user_cpu * hertz as f64;
    ensure!(
        samples >= 0.8 * due,
        "{tool} took {samples} samples of {due:.0}"
    );
    Ok(())
}
