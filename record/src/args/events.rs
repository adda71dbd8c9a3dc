//! `-e`, `-f`, `-c` and `--cpu`, whose order matters: as in simpleperf, an event takes the last
//! setting before it, or else the first one after it.

use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::kernel::settings::parse_cpu_list;
use crate::plan::{EventRequest, Rate};

const DEFAULT_EVENT: &str = "task-clock";

/// Never empty.
#[derive(Debug)]
pub struct EventArgs(pub Vec<EventRequest>);

/// An alias, or clap would take each CPU for a value of its own.
pub type CpuList = Vec<u32>;

#[derive(Args)]
struct Flags {
    /// What to sample: a software, hardware or cache event, rHEX, or a tracepoint such as
    /// sched:sched_switch; add :u for user code only, :k for the kernel [default: task-clock]
    #[arg(short = 'e', long, value_name = "EVENTS", value_delimiter = ',')]
    event: Vec<String>,

    /// Samples a second of CPU time [default: 4000]
    #[arg(short = 'f', short_alias = 'F', long = "freq", value_name = "HZ",
          value_parser = clap::value_parser!(u64).range(1..=1_000_000_000))]
    frequency: Vec<u64>,

    /// One sample for every N events [default for tracepoints: 1]
    #[arg(short = 'c', long = "count", value_name = "N",
          value_parser = clap::value_parser!(u64).range(1..1 << 63))]
    period: Vec<u64>,

    /// Sample only on these CPUs, such as 0-3,6
    #[arg(long, value_name = "CPUS", value_parser = parse_cpu_list)]
    cpu: Vec<CpuList>,
}

impl Args for EventArgs {
    fn augment_args(command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Flags::augment_args_for_update(command)
    }
}

impl FromArgMatches for EventArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let frequencies = placed(matches, "frequency").map(|(at, hz)| (at, Rate::Frequency(hz)));
        let periods = placed(matches, "period").map(|(at, count)| (at, Rate::Period(count)));
        let mut rates: Vec<_> = frequencies.chain(periods).collect();
        rates.sort_by_key(|(at, _)| *at);
        let cpus: Vec<_> = placed(matches, "cpu").collect();

        let mut names: Vec<_> = placed(matches, "event").collect();
        if names.is_empty() {
            names.push((usize::MAX, DEFAULT_EVENT.to_owned()));
        }
        let requests = names.into_iter().map(|(at, name)| EventRequest {
            name,
            rate: in_force(&rates, at),
            cpus: in_force(&cpus, at),
        });
        Ok(EventArgs(requests.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// A flag's values, each with its position on the command line.
fn placed<T: Clone + Send + Sync + 'static>(
    matches: &ArgMatches,
    id: &str,
) -> impl Iterator<Item = (usize, T)> {
    let positions = matches.indices_of(id).into_iter().flatten();
    positions.zip(matches.get_many::<T>(id).into_iter().flatten().cloned())
}

fn in_force<T: Clone>(settings: &[(usize, T)], position: usize) -> Option<T> {
    let before = settings.iter().rfind(|(at, _)| *at < position);
    before.or(settings.first()).map(|(_, value)| value.clone())
}
