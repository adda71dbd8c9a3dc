//! What this kernel lets this user do: `list`, and the facts behind `doctor`.

use std::io::Write;

use anyhow::Result;
use frameperf_perfdata::{AttrFlag, event_names};
use frameperf_symbols::Arch;

use crate::kernel::events::{Basis, Sampled};
use crate::kernel::perf_event::{PerfEvent, Subject};
use crate::kernel::{procfs, rings, settings, setup, sys, tracefs};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  frameperf list\n  frameperf list hw sw")]
pub struct ListArgs {
    /// The kinds of event to list [default: all]
    kinds: Vec<Kind>,

    /// List the features that the kernel supports instead
    #[arg(long)]
    show_features: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Kind {
    Cache,
    Hw,
    Sw,
    Tracepoint,
}

/// Prints the events that can be opened here.
pub fn list(args: &ListArgs) -> Result<u8> {
    write_list(args, &mut std::io::stdout().lock())
}

/// Like [`list`], into `out`.
pub fn write_list(args: &ListArgs, out: &mut dyn Write) -> Result<u8> {
    let online = settings::online_cpus();
    let basis = Basis::probe(online[0])?;
    if args.show_features {
        for (feature, _) in features(&basis, online[0]).iter().filter(|(_, has)| *has) {
            writeln!(out, "{feature}")?;
        }
        return Ok(0);
    }
    let generic = |wanted: u32| -> Vec<String> {
        let of_kind = event_names::all()
            .into_iter()
            .filter(|(_, kind, _)| *kind == wanted);
        let opens = |name: &String| {
            name != "dummy" && Sampled::counted(name, None, &basis, &online).is_ok()
        };
        of_kind.map(|(name, ..)| name).filter(opens).collect()
    };
    let all = <Kind as clap::ValueEnum>::value_variants();
    for kind in if args.kinds.is_empty() {
        all
    } else {
        &args.kinds
    } {
        let (title, mut names) = match kind {
            Kind::Cache => ("hw-cache", generic(event_names::CACHE)),
            Kind::Hw => ("hardware", generic(event_names::HARDWARE)),
            Kind::Sw => ("software", generic(event_names::SOFTWARE)),
            Kind::Tracepoint => ("tracepoint", tracefs::names()),
        };
        names.sort();
        writeln!(out, "List of {title} events:")?;
        names
            .iter()
            .try_for_each(|name| writeln!(out, "  {name}"))?;
        writeln!(out)?;
    }
    Ok(0)
}

/// Facts as (key, value). If `can_record` is `false`, `why_not` has the cause and the fix.
pub fn probe() -> Vec<(&'static str, String)> {
    let (machine, release) = sys::machine_and_release();
    let online = settings::online_cpus();
    let mut facts = vec![
        ("machine", machine),
        ("kernel", release),
        ("cpus", online.len().to_string()),
        ("uid", sys::user_id().to_string()),
    ];
    for name in [
        "perf_event_paranoid",
        "perf_event_max_sample_rate",
        "perf_event_mlock_kb",
    ] {
        facts.extend(settings::read(name).map(|value| (name, value.to_string())));
    }
    let basis = Basis::probe(online[0]);
    facts.push(("can_record", basis.is_ok().to_string()));
    let basis = match basis {
        Ok(basis) => basis,
        Err(error) => {
            facts.push(("why_not", error.to_string()));
            return facts;
        }
    };
    let opens = |name| Sampled::counted(name, None, &basis, &online).is_ok();
    let abilities = [
        ("kernel_samples", opens("task-clock:k")),
        ("kernel_symbols", procfs::kernel_start().is_some()),
        (
            "system_wide",
            PerfEvent::open(&basis.idle, Subject::Everyone, online[0]).is_ok(),
        ),
        ("hardware_events", opens("cpu-cycles")),
        ("tracepoints", opens("sched:sched_switch")),
    ];
    let abilities = abilities.into_iter().chain(features(&basis, online[0]));
    facts.extend(abilities.map(|(key, has)| (key, has.to_string())));
    let rings = rings::allocate(
        &basis.idle,
        &online,
        setup::DWARF_RING,
        setup::SMALLEST_RING,
    );
    let size = rings.map_or(0, |rings| rings[0].samples.size());
    facts.push(("sample_buffer_kb", (size >> 10).to_string()));
    facts
}

/// Named as in simpleperf.
fn features(basis: &Basis, cpu: u32) -> [(&'static str, bool); 3] {
    let arch = Arch::from_uname(&sys::machine_and_release().0);
    let mut switches = basis.idle.clone();
    switches.set_flag(AttrFlag::ContextSwitch, true);
    [
        (
            "dwarf-based-call-graph",
            arch.is_some_and(|arch| basis.copies_stacks(arch, cpu)),
        ),
        (
            "trace-offcpu",
            PerfEvent::open(&switches, Subject::CallingThread, cpu).is_ok(),
        ),
        ("set-clockid", basis.has_monotonic_clock()),
    ]
}
