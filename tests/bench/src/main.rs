//! Measures frameperf against its targets and its peers, and prints a Markdown table.

mod agreement;
mod cases;
mod census;
mod inputs;
mod lab;
mod recorders;
mod series;
mod table;
mod usage;
mod workloads;

use std::fs;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Parser;
use clap::builder::PossibleValuesParser;

use cases::{Case, MAIN, OTHERS};
use lab::{Lab, Settings};

/// Measures frameperf against its targets and its peers. Fails if a target is missed or the
/// tools disagree.
#[derive(Parser)]
#[command(name = "bench", bin_name = "scripts/bench")]
struct Arguments {
    #[command(flatten)]
    settings: Settings,
    /// Run every case
    #[arg(long, conflicts_with = "cases")]
    all: bool,
    /// The cases to run, in this order [default: those up to `demo`]
    #[arg(value_parser = PossibleValuesParser::new(every_case().map(|case| case.name)))]
    cases: Vec<String>,
}

fn every_case() -> impl Iterator<Item = &'static Case> {
    MAIN.iter().chain(OTHERS)
}

fn main() -> Result<ExitCode> {
    let Arguments {
        settings,
        all,
        cases,
    } = Arguments::parse();
    println!("{}\n", describe_machine()?);
    if settings.quick {
        println!("Quick mode: these figures are not for quoting.\n");
    }
    println!("{}", table::HEADING);
    let mut status = ExitCode::SUCCESS;
    let named = |name: &String| every_case().find(|case| case.name == name);
    let chosen: Vec<_> = match cases.is_empty() {
        true if all => every_case().collect(),
        true => MAIN.iter().collect(),
        false => cases.iter().filter_map(named).collect(),
    };
    for case in chosen {
        let start = Instant::now();
        let lab = Lab::new(&settings)?;
        let outcome = (case.run)(&lab);
        if outcome.is_err() || lab.has_missed_a_target() {
            status = ExitCode::FAILURE;
        }
        match outcome {
            Ok(()) => eprintln!("case {} took {:.0?}", case.name, start.elapsed()),
            Err(error) => eprintln!("error in case {}: {error:#}", case.name),
        }
    }
    Ok(status)
}

fn describe_machine() -> Result<String> {
    let read = |path| fs::read_to_string(path).context(path);
    let cpus = read("/proc/cpuinfo")?;
    let model = cpus.lines().find(|line| line.starts_with("model name"));
    let model = model.and_then(|line| line.split_once(": "));
    Ok(format!(
        "{} cores ({}), Linux {}, load {} at the start",
        lab::cores()?,
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
        read("/proc/sys/kernel/osrelease")?.trim(),
        read("/proc/loadavg")?
            .split(' ')
            .next()
            .unwrap_or("unknown"),
    ))
}
