//! What a dwarf sample costs in the recorder's CPU time and on disk.

use anyhow::{Context, Result, ensure};
use frameperf_testkit::Folded;

use crate::agreement::{ensure_depth, ensure_same_stacks};
use crate::lab::Lab;
use crate::recorders::{
    AS_RUN, FRAMEPERF, FRAMEPERF_COMPRESSING, PERF, PERF_OPTIONS, Recorder, perf_folded,
};
use crate::series::Series;
use crate::table::{MB, Row, Target, Unit, empty_row};
use crate::workloads::{self, CROWD, busy_threads, compile, short_processes};

/// Two runs of a workload do not give the same samples.
const BETWEEN_RUNS: f64 = 0.85;

pub fn in_a_compile(lab: &Lab) -> Result<()> {
    cpu_per_sample(lab, AS_RUN, "compile", 4000, &compile(lab))
}

/// Without thread states, which the peers lack too: here they would outnumber the samples.
pub fn in_crowds(lab: &Lab) -> Result<()> {
    let threads = busy_threads(lab, CROWD, lab.scale(500, 2000))?;
    cpu_per_sample(
        lab,
        FRAMEPERF,
        &format!("{CROWD} busy threads"),
        1000,
        &threads,
    )?;
    // At 1000 Hz most of these processes would end before their first sample.
    let count = lab.scale(200, 2000);
    cpu_per_sample(
        lab,
        FRAMEPERF,
        &format!("{count} short processes"),
        4000,
        &short_processes(lab, count)?,
    )
}

fn cpu_per_sample(
    lab: &Lab,
    recorder: Recorder,
    name: &str,
    hertz: usize,
    workload: &str,
) -> Result<()> {
    let obstacle = samply_obstacle(lab)?;
    let mut is_checked = false;
    let [ours, perf, samply, memory, finishing] = Series::measure(lab.rounds(), || {
        let (our_run, ours) = recorder.record(lab, hertz, workload)?;
        let (their_run, theirs) = PERF.record(lab, hertz, workload)?;
        let script = lab.measure(&format!("perf script {PERF_OPTIONS} -i {}", PERF.file))?;
        if !std::mem::replace(&mut is_checked, true) {
            ensure_depth(&FRAMEPERF.stacks(lab)?, &PERF.stacks(lab)?, BETWEEN_RUNS)?;
        }
        PERF.discard(lab)?;
        // Neither count is exact, as the kernel only estimates a short process's user time.
        ensure!(
            ours.percent_lost() <= 0.1
                && ours.samples / our_run.user_cpu >= 0.7 * theirs.samples / their_run.user_cpu,
            "{name}: frameperf kept {} samples and lost {}, where perf kept {}",
            ours.samples,
            ours.lost,
            theirs.samples
        );
        Ok([
            our_run.launcher.cpu / ours.samples,
            (their_run.launcher.cpu + script.cpu) / theirs.samples,
            if obstacle.is_none() {
                samply_cpu_per_sample(lab, hertz, workload)?
            } else {
                f64::NAN
            },
            our_run.launcher.peak_private(),
            our_run.finishing,
        ])
    })?;
    let against = |peer| format!("Recorder CPU per sample, {name}, against {peer}");
    lab.show([Row::lead(
        against("`perf record` and `perf script`"),
        &ours,
        &perf,
        Unit::Microseconds,
    )
    .target(Target::AtLeast(15.0))]);
    match obstacle {
        Some(reason) => println!("{}", empty_row(&against("samply"), &reason)),
        None => lab.show([
            Row::lead(against("samply"), &ours, &samply, Unit::Microseconds)
                .target(Target::AtLeast(3.0)),
        ]),
    }
    lab.show(memory_and_finishing(name, memory, finishing));
    Ok(())
}

pub fn memory_and_finishing(name: &str, memory: Series, finishing: Series) -> [Row; 2] {
    [
        Row::new(format!("Recorder memory, {name}"), memory, Unit::Megabytes)
            .target(Target::AtMost(64.0 * MB)),
        Row::new(
            format!("From stop to a finished file, {name}"),
            finishing,
            Unit::Seconds,
        )
        .target(Target::AtMost(0.3)),
    ]
}

fn samply_obstacle(lab: &Lab) -> Result<Option<String>> {
    let level: i32 = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid")?
        .trim()
        .parse()?;
    if level > 1 {
        return Ok(Some(format!(
            "samply refuses `perf_event_paranoid` {level}"
        )));
    }
    let is_missing = lab.shell("command -v samply").is_err();
    Ok(is_missing.then(|| "samply is not installed".to_owned()))
}

fn samply_cpu_per_sample(lab: &Lab, hertz: usize, workload: &str) -> Result<f64> {
    let launcher = format!("samply record --save-only --rate {hertz} -o samply.json.gz --");
    let run = workloads::run(lab, &launcher, workload)?;
    let profile: serde_json::Value = serde_json::from_str(&lab.shell("gzip -dcf samply.json.gz")?)?;
    let threads = profile["threads"]
        .as_array()
        .context("samply's profile has no threads")?;
    let samples: f64 = threads
        .iter()
        .filter_map(|it| it["samples"]["length"].as_f64())
        .sum();
    ensure!(samples > 0.0, "samply took no samples");
    Ok(run.launcher.cpu / samples)
}

/// Sizes hardly vary, so this takes one round.
pub fn file_size(lab: &Lab) -> Result<()> {
    let size = |recorder: Recorder, hertz, workload: &str| -> Result<Series> {
        Ok(recorder
            .record(lab, hertz, workload)?
            .1
            .bytes_per_sample()
            .into())
    };
    let shallow = size(FRAMEPERF, 4000, &busy_threads(lab, 1, lab.scale(250, 500))?)?;
    let deep = FRAMEPERF
        .stacks(lab)?
        .share(|stack| stack.frames.len() >= 30);
    ensure!(
        deep >= 0.98,
        "only {:.1}% of the stacks have 30 frames",
        100.0 * deep
    );
    lab.show([
        Row::new("File size per sample, depth 30", shallow, Unit::Bytes)
            .target(Target::Under(400.0)),
    ]);

    let workload = compile(lab);
    let (ours, theirs) = (
        size(FRAMEPERF, 1000, &workload)?,
        size(PERF, 1000, &workload)?,
    );
    let their_stacks = PERF.stacks(lab)?;
    ensure_depth(&FRAMEPERF.stacks(lab)?, &their_stacks, BETWEEN_RUNS)?;
    lab.show([Row::lead(
        "File size per sample, compile, against perf",
        &ours,
        &theirs,
        Unit::Bytes,
    )
    .target(Target::AtLeast(20.0))]);

    let packed = size(FRAMEPERF_COMPRESSING, 1000, &workload)?;
    let stacks = FRAMEPERF_COMPRESSING.stacks(lab)?;
    ensure_depth(&stacks, &their_stacks, BETWEEN_RUNS)?;
    // The compression is standard only if perf can undo it.
    ensure_same_stacks(
        &stacks,
        &Folded::parse(&lab.shell(&perf_folded(FRAMEPERF_COMPRESSING.file))?),
    )?;
    lab.show([Row::lead(
        "The same with `-z`, against without",
        &packed,
        &ours,
        Unit::Bytes,
    )
    .target(Target::AtLeast(5.0))]);
    Ok(())
}
