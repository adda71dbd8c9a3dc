//! The flags that say whom to watch and for how long, for `record` and `stat` alike.

use std::ffi::OsString;
use std::time::Duration;

use clap::ArgGroup;

use crate::plan::{App, Scope};

#[derive(Debug, clap::Args)]
#[command(group = ArgGroup::new("subject").required(true).multiple(true))]
pub struct TargetArgs {
    /// These processes, with all their threads
    #[arg(short = 'p', long = "pid", value_name = "PIDS", value_delimiter = ',', group = "subject",
          value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pids: Vec<u32>,

    /// These threads
    #[arg(short = 't', long = "tid", value_name = "TIDS", value_delimiter = ',', group = "subject",
          value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    tids: Vec<u32>,

    /// The whole system
    #[arg(short = 'a', long = "all-cpus", group = "subject", conflicts_with_all = ["pids", "tids", "app"])]
    system_wide: bool,

    /// Leave out threads and processes that start later
    #[arg(long)]
    no_inherit: bool,

    /// Stop after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    duration: Option<Duration>,

    /// All processes of an Android app, once it runs. Without root it must be debuggable
    #[arg(long, value_name = "PACKAGE", group = "subject", value_parser = parse_package)]
    app: Option<String>,

    /// The Android user whose copy of the app is meant
    #[arg(long, value_name = "N", requires = "app")]
    user: Option<u32>,

    /// Set by the recorder for the copy of itself that it runs as the app
    #[arg(long, hide = true, requires = "app")]
    in_app: bool,

    /// The command to run and watch. With another target, it only sets how long
    #[arg(trailing_var_arg = true, group = "subject")]
    command: Vec<OsString>,
}

impl TargetArgs {
    pub fn to_scope(&self) -> Scope {
        Scope {
            pids: self.pids.clone(),
            tids: self.tids.clone(),
            app: self.app.clone().map(|package| App {
                package,
                user: self.user,
                is_around_us: self.in_app,
            }),
            is_whole_system: self.system_wide,
            command: self.command.clone(),
            follows_children: !self.no_inherit,
            duration: self.duration,
        }
    }
}

fn parse_package(text: &str) -> Result<String, &'static str> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "._".contains(it);
    let is_package = !text.is_empty() && text.chars().all(is_allowed);
    is_package
        .then(|| text.into())
        .ok_or("use a package name, such as com.example.game")
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok();
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    (duration.filter(|duration| !duration.is_zero()))
        .ok_or("use seconds above 0, such as 10 or 0.5")
}
