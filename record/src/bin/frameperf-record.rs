//! `frameperf record` as a small program of its own, to be pushed to a device.

use std::process::ExitCode;

#[cfg(any(target_os = "linux", target_os = "android"))]
fn main() -> ExitCode {
    use clap::Parser;
    use frameperf_record::{ListArgs, RecordArgs, StatArgs};

    /// Record a profile into a perf.data file
    #[derive(Parser)]
    #[command(name = "frameperf-record", version, max_term_width = 100)]
    enum Cli {
        /// Record a profile; the default
        Record(Box<RecordArgs>),
        /// Count events
        Stat(Box<StatArgs>),
        /// List the events that can be used here
        List(ListArgs),
        /// Print what this kernel allows, as KEY=VALUE lines
        Probe,
    }

    let mut arguments: Vec<_> = std::env::args_os().collect();
    // Only `frameperf app` asks this, so it is kept out of the help and out of clap's code.
    if arguments
        .get(1)
        .is_some_and(|first| first == "--time-suspended")
    {
        println!("{}", frameperf_record::time_suspended());
        return ExitCode::SUCCESS;
    }
    let own_words = [
        "record",
        "stat",
        "list",
        "probe",
        "help",
        "-h",
        "--help",
        "-V",
        "--version",
    ];
    if arguments
        .get(1)
        .is_some_and(|first| !own_words.iter().any(|word| first == word))
    {
        arguments.insert(1, "record".into());
    }
    let result = match Cli::parse_from(arguments) {
        Cli::Record(args) => args
            .to_plan()
            .and_then(|plan| frameperf_record::run(&plan, &[])),
        Cli::Stat(args) => frameperf_record::stat(&args),
        Cli::List(args) => frameperf_record::list(&args),
        Cli::Probe => {
            let facts = frameperf_record::probe();
            let text: String = facts
                .iter()
                .map(|(key, value)| format!("{key}={value}\n"))
                .collect();
            std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes())
                .map(|()| 0)
                .map_err(Into::into)
        }
    };
    match result {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            frameperf_record::print_error(&error);
            ExitCode::FAILURE
        }
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn main() -> ExitCode {
    eprintln!("frameperf: error: this system has no perf events; record on Linux or Android");
    ExitCode::FAILURE
}
