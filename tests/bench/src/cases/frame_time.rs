//! What `frameperf run` adds to a game's frames, beyond the kernel's cost of taking samples.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::lab::Lab;
use crate::recorders::{RUN, as_ordinary_user};
use crate::series::Series;
use crate::table::{Row, Target};
use crate::workloads;

const HERTZ: usize = 4000;
const BUDGET: f64 = 1.0 / 60.0;

pub fn against_a_discarding_sampler(lab: &Lab) -> Result<()> {
    lab.build_with("steady_game.c", "-ldl")?;
    lab.build("discard.c")?;
    let frames = lab.scale(120, 600);
    let game = format!("rm -f times; ./steady_game {frames} > times");
    let [floors @ .., median, tail, late] = Series::measure::<6>(lab.rounds(), || {
        let user = as_ordinary_user(lab)?;
        workloads::run(lab, &format!("{user} ./discard {HERTZ}"), &game)?;
        let [a, b, c] = figures(lab)?;
        let (_, census) = RUN.unprivileged().record(lab, HERTZ, &game)?;
        let [d, e, f] = figures(lab)?;
        let found = lab.shell(&format!("./frameperf frames --json -i {}", RUN.file))?;
        let found = serde_json::from_str::<Value>(&found)?["total"].as_f64();
        ensure!(
            found >= Some(0.99 * frames as f64) && census.switches > 0.0 && census.lost == 0.0,
            "the recording has {found:?} of {frames} frames, {} switches and {} lost samples",
            census.switches,
            census.lost
        );
        Ok([a, b, c, d, e, f])
    })?;
    let measure = |what| format!("{what}, against a sampler that keeps nothing");
    lab.show([
        Row::increase(measure("A game's median frame time"), &median, &floors[0])
            .target(Target::AtMost(1.0)),
        Row::increase(measure("Its 99th percentile"), &tail, &floors[1])
            .target(Target::AtMost(3.0)),
        Row::surplus(measure("Its late frames"), &late, &floors[2]).target(Target::AtMost(0.0)),
    ]);
    Ok(())
}

/// By the game's own clock: the median and the 99th percentile, and how many frames were late.
fn figures(lab: &Lab) -> Result<[f64; 3]> {
    let text = lab.read("times")?;
    let seconds = text.lines().map(|it| Ok(it.parse::<f64>()? / 1e9));
    let mut times = seconds.collect::<Result<Vec<_>>>()?;
    ensure!(!times.is_empty(), "the game drew no frames");
    times.sort_by(f64::total_cmp);
    let late = times.iter().filter(|&&it| it > BUDGET).count();
    Ok([
        times[times.len() / 2],
        times[times.len() * 99 / 100],
        late as f64,
    ])
}
