//! The time from a recording to its report, against perf's.

use anyhow::{Result, ensure};
use frameperf_testkit::Folded;

use crate::agreement::{Share, ensure_same_shares, ensure_same_stacks, shares};
use crate::census::{Census, seconds_to_read};
use crate::inputs::{self, Input};
use crate::lab::Lab;
use crate::recorders::{PERF_OPTIONS, our_folded, perf_folded};
use crate::series::Series;
use crate::table::{Row, Target, Unit};
use crate::usage::Usage;

const TREES: &str = "report --children -g caller --min-share 0.5";
/// A peer that takes longer runs only in the first round.
const PATIENCE_SECONDS: f64 = 20.0;

/// The same reading of one file gives the same shares.
const EXACT: [f64; 2] = [0.0, 0.0];
/// Where perf unwinds for itself or cuts stacks, we may reach callers that perf does not.
const NO_SHORTER: [f64; 2] = [0.5, 100.0];

/// Leaves the output in `ours.out`.
pub fn run_ours(lab: &Lab, arguments: &str, input: &Input) -> Result<Usage> {
    lab.shell("rm -f ours.out")?;
    lab.measure(&format!("./frameperf {arguments} -i {input} -o ours.out"))
}

/// By the keys that perf sorts by.
pub fn our_shares(lab: &Lab, flags: &str, input: &Input) -> Result<Vec<Share>> {
    run_ours(
        lab,
        &format!("report --children --sort comm,dso,symbol {flags}"),
        input,
    )?;
    Ok(shares(&lab.read("ours.out")?))
}

fn perf_report(flags: &str, input: &Input) -> String {
    format!("perf report --stdio {PERF_OPTIONS} --children {flags} -i {input} > theirs.out")
}

fn perf_shares(lab: &Lab) -> Result<Vec<Share>> {
    Ok(shares(&lab.shell(r"grep -aF '[.]' theirs.out")?))
}

pub fn floor_row(ours: &Series, floor: &Series) -> Row {
    Row::multiple(
        "The same, against reading the file once",
        ours,
        floor,
        Unit::Seconds,
    )
}

/// Runs both tools in turn. Returns their times, their peak memory, and the floor.
fn race(lab: &Lab, arguments: &str, peer: &str, input: &Input) -> Result<[Series; 5]> {
    let mut slow_peer = None;
    Series::measure(lab.rounds(), || {
        // A peer that fills the memory pushes the file and the binaries out of the page cache.
        run_ours(lab, arguments, input)?;
        let ours = run_ours(lab, arguments, input)?;
        let floor = seconds_to_read(&input.0)?;
        let theirs = slow_peer.clone().map_or_else(|| lab.measure(peer), Ok)?;
        slow_peer = (theirs.wall > PATIENCE_SECONDS).then(|| theirs.clone());
        Ok([
            ours.wall,
            theirs.wall,
            ours.peak_resident,
            theirs.peak_resident,
            floor,
        ])
    })
}

fn check_trees(lab: &Lab, input: &Input) -> Result<()> {
    ensure!(
        lab.read("ours.out")?.contains("%-- clang::"),
        "`{TREES}` printed no tree"
    );
    ensure_same_shares(&our_shares(lab, "", input)?, &perf_shares(lab)?, NO_SHORTER)
}

pub fn call_trees(lab: &Lab) -> Result<()> {
    let input = inputs::compiles(lab)?;
    let samples = Census::of(&input.0)?.samples;
    // perf keeps its usual limit here, under which it already takes over 10 GB.
    let peer = perf_report("-g caller --max-stack 127", &input);
    let [ours, theirs, our_memory, their_memory, floor] = race(lab, TREES, &peer, &input)?;
    lab.show([
        Row::lead(
            format!("`{TREES}`, {samples} samples, against `perf report`"),
            &ours,
            &theirs,
            Unit::Seconds,
        )
        .target(Target::AtLeast(100.0)),
        floor_row(&ours, &floor),
        Row::lead(
            "Its peak memory, against `perf report`",
            &our_memory,
            &their_memory,
            Unit::Megabytes,
        )
        .target(Target::AtLeast(50.0)),
    ]);
    check_trees(lab, &input)
}

pub fn raw_dwarf(lab: &Lab) -> Result<()> {
    let input = inputs::perf_raw(lab)?;
    let samples = Census::of(&input.0)?.samples;
    let peer = perf_report("-g caller", &input);
    let [ours, theirs, _, _, floor] = race(lab, TREES, &peer, &input)?;
    let measure =
        format!("Report on perf's raw dwarf file, {samples} samples, against `perf report`");
    lab.show([
        Row::lead(measure, &ours, &theirs, Unit::Seconds).target(Target::AtLeast(10.0)),
        floor_row(&ours, &floor),
    ]);
    check_trees(lab, &input)
}

pub fn flame_graph(lab: &Lab) -> Result<()> {
    let input = inputs::compiles(lab)?;
    let samples = Census::of(&input.0)?.samples;
    let stacks = |folded: fn(&str) -> String| {
        lab.shell(&folded(&input.to_string()))
            .map(|text| Folded::parse(&text))
    };
    ensure_same_stacks(&stacks(our_folded)?, &stacks(perf_folded)?)?;
    let peer = format!(
        "{} | inferno-flamegraph > theirs.out",
        perf_folded(&input.to_string())
    );
    let [ours, theirs, _, _, floor] = race(lab, "flamegraph", &peer, &input)?;
    lab.shell("grep -q clang::ParseAST ours.out && grep -q clang::ParseAST theirs.out")?;
    let measure = format!("`flamegraph`, {samples} samples, against `perf script` through inferno");
    lab.show([
        Row::lead(measure, &ours, &theirs, Unit::Seconds).target(Target::AtLeast(30.0)),
        floor_row(&ours, &floor),
    ]);
    Ok(())
}

pub fn large_library(lab: &Lab) -> Result<()> {
    for (name, input, slack) in [
        ("frameperf", inputs::engine_recording(lab)?, EXACT),
        ("perf", inputs::engine_perf_recording(lab)?, NO_SHORTER),
    ] {
        lab.measure(&perf_report("-g none", &input))?;
        ensure_same_shares(&our_shares(lab, "", &input)?, &perf_shares(lab)?, slack)?;
        // These are inlined into every function of the library.
        let inlined = our_shares(lab, "--inline", &input)?;
        for function in ["dispatch", "simulate", "integrate"] {
            let rows = inlined.iter().filter(|it| it.function.ends_with(function));
            ensure!(
                rows.map(|it| it.children).sum::<f64>() > 20.0,
                "`--inline` hardly shows `{function}`"
            );
        }
        let [plain, inline] = Series::measure(lab.rounds(), || {
            let time = |arguments| run_ours(lab, arguments, &input).map(|it| it.wall);
            Ok([
                time("report --children")?,
                time("report --children --inline")?,
            ])
        })?;
        lab.show([
            Row::new(
                format!("`report --children`, the large library, {name}'s file"),
                plain,
                Unit::Seconds,
            )
            .target(Target::AtMost(0.5)),
            Row::new("The same with `--inline`", inline, Unit::Seconds).target(Target::AtMost(2.0)),
        ]);
    }
    Ok(())
}
