//! What `frameperf run` adds to a game's frames, beyond the kernel's cost of taking samples.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::lab::Lab;
use crate::recorders::{RUN, as_ordinary_user};
use crate::series::Series;
use crate::table::{Row, Target, Unit};
use crate::workloads;

const HERTZ: usize = 4000;
const BUDGET: f64 = 1.0 / 60.0;

/// A shared machine's speed drifts within seconds, so the two samplers take turns.
const TURNS: usize = 5;

pub fn against_a_discarding_sampler(lab: &Lab) -> Result<()> {
    lab.build_with("steady_game.c", "-ldl")?;
    lab.build("discard.c")?;
    let frames = 120;
    let game = format!("rm -f times; ./steady_game {frames} > times");
    let [floors @ .., median, tail, late, away] = Series::measure::<8>(lab.rounds(), || {
        let (mut theirs, mut ours) = (String::new(), String::new());
        for _ in 0..lab.scale(1, TURNS) {
            let user = as_ordinary_user(lab)?;
            workloads::run(lab, &format!("{user} ./discard {HERTZ}"), &game)?;
            theirs += &lab.read("times")?;
            let (_, census) = RUN.unprivileged().record(lab, HERTZ, &game)?;
            ours += &lab.read("times")?;
            let found = lab.shell(&format!("./frameperf frames --json -i {}", RUN.file))?;
            let found = serde_json::from_str::<Value>(&found)?["total"].as_f64();
            ensure!(
                found >= Some(0.99 * frames as f64) && census.switches > 0.0 && census.lost == 0.0,
                "the recording has {found:?} of {frames} frames, {} switches and {} lost samples",
                census.switches,
                census.lost
            );
        }
        let ([a, b, c, d], [e, f, g, h]) = (figures(&theirs)?, figures(&ours)?);
        Ok([a, b, c, d, e, f, g, h])
    })?;
    let measure = |what| format!("{what}, against a sampler that keeps nothing");
    lab.show([
        Row::increase(measure("A game's median frame time"), &median, &floors[0])
            .target(Target::AtMost(1.0)),
        Row::increase(measure("Its 99th percentile"), &tail, &floors[1])
            .target(Target::AtMost(3.0)),
        Row::surplus(measure("Its late frames"), &late, &floors[2]).target(Target::AtMost(0.0)),
        Row::new(
            "A frame's mean time without a CPU, recorded",
            away,
            Unit::Microseconds,
        ),
        Row::new(
            "The same under that sampler",
            floors[3].clone(),
            Unit::Microseconds,
        ),
    ]);
    Ok(())
}

/// By the game's own clocks: the median and the 99th percentile, how many frames were late, and
/// their mean time without a CPU.
fn figures(lines: &str) -> Result<[f64; 4]> {
    let seconds = lines
        .split_whitespace()
        .map(|it| Ok(it.parse::<f64>()? / 1e9));
    let numbers = seconds.collect::<Result<Vec<_>>>()?;
    let (frames, _) = numbers.as_chunks::<2>();
    ensure!(!frames.is_empty(), "the game drew no frames");
    let mut times = Vec::from_iter(frames.iter().map(|it| it[0]));
    times.sort_by(f64::total_cmp);
    let late = times.iter().filter(|&&it| it > BUDGET).count();
    Ok([
        times[times.len() / 2],
        times[times.len() * 99 / 100],
        late as f64,
        frames.iter().map(|it| it[1]).sum::<f64>() / frames.len() as f64,
    ])
}
