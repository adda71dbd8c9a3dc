//! What the recorder loses under load, and whether its memory grows.

use anyhow::{Result, ensure};

use super::cost::memory_and_finishing;
use crate::census::Census;
use crate::inputs;
use crate::lab::{Lab, cores};
use crate::recorders::{AS_RUN, FRAMEPERF};
use crate::series::Series;
use crate::table::{MB, Row, Target, Unit};
use crate::usage::peak;
use crate::workloads::{CROWD, Run, busy_threads, compile, godot, short_processes};

const HERTZ: usize = 4000;

pub fn under_pressure(lab: &Lab) -> Result<()> {
    let crowd = busy_threads(lab, CROWD, lab.scale(500, 4000))?;
    loss_alone(lab, &format!("{CROWD} busy threads"), &crowd, 1.0)?;
    let compiles = format!("until [[ -e ended ]]; do {}; done", compile(lab));
    let both = format!(
        "rm -f ended; {compiles} & {}; touch ended; wait",
        godot(lab)?
    );
    loss_alone(lab, "Godot beside a compile, both recorded", &both, 0.1)
}

pub fn lost_samples(lab: &Lab) -> Result<()> {
    let (ms, cores) = (lab.scale(500, 2000), cores()?);
    loss_alone(lab, "every core busy", &busy_threads(lab, cores, ms)?, 0.1)?;
    let engine = inputs::engine(lab, ms, cores)?;
    loss_alone(lab, "the large library loading", &engine, 0.1)
}

fn loss_alone(lab: &Lab, name: &str, workload: &str, most_percent: f64) -> Result<()> {
    let [lost, rate, shortened, whole, memory, finishing] = Series::measure(lab.rounds(), || {
        let (run, census) = record_and_account(lab, workload)?;
        Ok([
            census.percent_lost(),
            1e9 * census.samples / census.weight,
            100.0 * census.shortened / census.samples,
            percent_whole(lab)?,
            run.launcher.peak_private(),
            run.finishing,
        ])
    })?;
    lab.show([
        Row::new(
            format!("Samples lost, {HERTZ} Hz, unprivileged, {name}"),
            lost,
            Unit::Percent,
        )
        .target(Target::AtMost(most_percent)),
        Row::new(
            "Samples for each second on a CPU, same runs",
            rate,
            Unit::Count,
        ),
        Row::new("Stacks shortened, same runs", shortened, Unit::Percent),
        Row::new("Whole stacks, same runs", whole, Unit::Percent).target(Target::AtLeast(99.0)),
    ]);
    lab.show(memory_and_finishing(name, memory, finishing));
    Ok(())
}

/// By the unwinder's word, since the root of a stripped game has no name to know it by.
fn percent_whole(lab: &Lab) -> Result<f64> {
    let question = "SELECT 100 * avg(completeness IN ('whole', 'joined')) FROM samples";
    let answer = lab.shell(&format!(
        "./frameperf query --csv --trace-offcpu on-cpu -i {} \"{question}\" | tail -n 1",
        AS_RUN.file
    ))?;
    Ok(answer.trim().parse()?)
}

/// A loss that nobody counted, or a lower rate without its weights, would flatter the figure.
fn record_and_account(lab: &Lab, workload: &str) -> Result<(Run, Census)> {
    let (run, census) = AS_RUN.record(lab, HERTZ, workload)?;
    let covered = census.weight / 1e9 * (1.0 + census.lost / census.samples);
    ensure!(
        (0.93..1.1).contains(&(covered / run.user_cpu)),
        "`{workload}` ran for {} s, but its samples and those counted as lost weigh {covered:.2} s",
        run.user_cpu
    );
    Ok((run, census))
}

/// Threads and processes come and go, with pauses that leave the machine to other work.
pub fn memory_over_time(lab: &Lab) -> Result<()> {
    let seconds = lab
        .settings
        .minutes
        .map_or(lab.scale(8, 600), |minutes| 60 * minutes.get());
    let workload = format!(
        "{}; while ((SECONDS < {seconds})); do {}; {}; sleep 1; done",
        inputs::engine(lab, 200, 1)?,
        busy_threads(lab, CROWD, 1)?,
        short_processes(lab, 10)?,
    );
    let (run, census) = FRAMEPERF.record(lab, HERTZ, &workload)?;
    let name = format!("{seconds} s and {} samples", census.samples);
    let memory = &run.launcher.private;
    let quarter = memory.len() / 4;
    // By the second quarter, caches have seen all that the workload does.
    let growth = peak(&memory[3 * quarter..]) - peak(&memory[quarter..2 * quarter]);
    lab.show(memory_and_finishing(
        &name,
        peak(memory).into(),
        run.finishing.into(),
    ));
    lab.show([Row::new(
        "Its growth, from the second quarter of the run to the last",
        growth.into(),
        Unit::Megabytes,
    )
    .target(Target::AtMost(2.0 * MB))]);
    Ok(())
}
