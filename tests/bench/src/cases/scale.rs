//! Reports of millions of samples, which are too many for perf.

use anyhow::{Result, ensure};

use super::reports::{floor_row, our_shares, run_ours};
use crate::agreement::Share;
use crate::census::{Census, seconds_to_read};
use crate::inputs::{self, Input};
use crate::lab::Lab;
use crate::series::Series;
use crate::table::{Row, Target, Unit};
use crate::usage::Usage;

const REPORT: &str = "report --children";

pub fn a_million(lab: &Lab) -> Result<()> {
    let input = inputs::million(lab)?;
    let census = Census::of(&input.0)?;
    let time = || Ok([run_whole(lab, REPORT, &input, &census)?.wall]);
    let [time] = Series::measure(lab.rounds(), time)?;
    let measure = format!("`{REPORT}`, {} samples", census.samples);
    lab.show([Row::new(measure, time, Unit::Seconds).target(Target::AtMost(1.0))]);
    Ok(())
}

pub fn millions(lab: &Lab) -> Result<()> {
    memory_per_sample(lab)?;
    let (small, large) = (inputs::million(lab)?, inputs::ten_million(lab)?);
    // This also brings the files into the page cache.
    let (few, many) = (Census::of(&small.0)?, Census::of(&large.0)?);
    ensure_same_hot_spots(
        &our_shares(lab, "", &small)?,
        &our_shares(lab, "", &inputs::all_compiles(lab)?)?,
    )?;
    let chains = [many.chains, few.chains].map(Series::from);
    lab.show([Row::multiple(
        "Distinct call chains, at ten times the samples",
        &chains[0],
        &chains[1],
        Unit::Count,
    )]);
    for command in [REPORT, "flamegraph"] {
        let [short, long, floor] = Series::measure(lab.rounds(), || {
            Ok([
                run_whole(lab, command, &small, &few)?.wall,
                run_whole(lab, command, &large, &many)?.wall,
                seconds_to_read(&small.0)?,
            ])
        })?;
        lab.show([
            Row::new(
                format!("`{command}`, {} samples", few.samples),
                short.clone(),
                Unit::Seconds,
            )
            .target(Target::AtMost(1.0)),
            floor_row(&short, &floor),
            Row::multiple(
                "Its time for ten times the samples",
                &long,
                &short,
                Unit::Seconds,
            )
            .target(Target::AtMost(11.0)),
        ]);
    }
    Ok(())
}

/// Both files have the same stacks, so the difference is what the samples themselves take.
fn memory_per_sample(lab: &Lab) -> Result<()> {
    let (once, repeated) = (inputs::compiles(lab)?, inputs::repeated(lab)?);
    let (few, many) = (Census::of(&once.0)?, Census::of(&repeated.0)?);
    let [bytes] = Series::measure(lab.rounds(), || {
        // Without the pid and tid, which would give each repeat rows of its own.
        let command = format!("{REPORT} --sort dso,symbol");
        let peak =
            |input, census| run_whole(lab, &command, input, census).map(|it| it.peak_private());
        Ok([(peak(&repeated, &many)? - peak(&once, &few)?) / (many.samples - few.samples)])
    })?;
    lab.show([Row::new(
        "Report memory per sample, beyond distinct stacks",
        bytes,
        Unit::Bytes,
    )
    .target(Target::AtMost(40.0))]);
    Ok(())
}

/// Fails unless the command says that it read every sample, and names the compiler's parser.
fn run_whole(lab: &Lab, command: &str, input: &Input, census: &Census) -> Result<Usage> {
    let usage = run_ours(lab, command, input)?;
    let summary = lab.read("messages")?;
    ensure!(
        summary
            .replace(',', "")
            .contains(&format!(" {} samples", census.samples)),
        "{input} has {} samples, but `{command}` says: {summary}",
        census.samples
    );
    lab.shell("grep -q clang::ParseAST ours.out")?;
    Ok(usage)
}

/// A grown recording keeps the leaves of the real one, which another case checks against perf.
fn ensure_same_hot_spots(grown: &[Share], real: &[Share]) -> Result<()> {
    let hot: Vec<_> = real.iter().filter(|it| it.own >= 0.5).collect();
    ensure!(!hot.is_empty(), "the real recording has no hot function");
    for row in hot {
        // The last repeat is a part of the real recording, so the shares differ a little.
        let is_alike =
            |it: &Share| it.function == row.function && (0.6..1.6).contains(&(it.own / row.own));
        ensure!(
            grown.iter().any(is_alike),
            "the grown recording lacks {row:?}"
        );
    }
    Ok(())
}
