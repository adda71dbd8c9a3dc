//! What the recorder loses under load, and whether its memory grows.

use anyhow::{Result, ensure};
use frameperf_testkit::Stack;

use super::cost::memory_and_finishing;
use crate::census::Census;
use crate::inputs;
use crate::lab::{Lab, cores};
use crate::recorders::{FRAMEPERF, PERF};
use crate::series::Series;
use crate::table::{MB, Row, Target, Unit};
use crate::usage::peak;
use crate::workloads::{CROWD, Run, busy_threads, short_processes};

const HERTZ: usize = 4000;

pub fn lost_samples(lab: &Lab) -> Result<()> {
    let (ms, cores) = (lab.scale(500, 2000), cores()?);
    loss_alone(lab, "every core busy", &busy_threads(lab, cores, ms)?)?;
    loss_alone(
        lab,
        "the large library loading",
        &inputs::engine(lab, ms, cores)?,
    )?;

    let workload = busy_threads(lab, CROWD, ms)?;
    let [ours, theirs, memory, finishing] = Series::measure(lab.rounds(), || {
        let (run, ours) = record_and_account(lab, &workload)?;
        let (_, theirs) = PERF.unprivileged().record(lab, HERTZ, &workload)?;
        PERF.discard(lab)?;
        Ok([
            ours.percent_lost(),
            theirs.percent_lost(),
            run.launcher.peak_private(),
            run.finishing,
        ])
    })?;
    let name = format!("{CROWD} busy threads at {HERTZ} Hz");
    // Nobody can lose fewer than none.
    let target = if ours.max() == 0.0 {
        Target::AtMost(0.0)
    } else {
        Target::Under(0.0)
    };
    lab.show([Row::excess(
        format!("Samples lost, {name}, against perf"),
        &ours,
        &theirs,
    )
    .target(target)]);
    lab.show(memory_and_finishing(&name, memory, finishing));
    Ok(())
}

fn loss_alone(lab: &Lab, name: &str, workload: &str) -> Result<()> {
    let [lost, shortened, whole, memory, finishing] = Series::measure(lab.rounds(), || {
        let (run, census) = record_and_account(lab, workload)?;
        Ok([
            census.percent_lost(),
            100.0 * census.shortened / census.samples,
            100.0 * FRAMEPERF.stacks(lab)?.share(Stack::is_whole),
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
        .target(Target::AtMost(0.1)),
        Row::new("Stacks shortened, same runs", shortened, Unit::Percent),
        Row::new("Whole stacks, same runs", whole, Unit::Percent).target(Target::AtLeast(99.0)),
    ]);
    lab.show(memory_and_finishing(name, memory, finishing));
    Ok(())
}

/// A loss that nobody counted would flatter the figure.
fn record_and_account(lab: &Lab, workload: &str) -> Result<(Run, Census)> {
    let (run, census) = FRAMEPERF.unprivileged().record(lab, HERTZ, workload)?;
    let (taken, due) = (census.samples + census.lost, run.user_cpu * HERTZ as f64);
    ensure!(
        taken >= 0.95 * due,
        "`{workload}` was due {due:.0} samples, but only {taken} were kept or counted as lost"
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
