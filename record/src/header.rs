//! What the file says before its first record: the events, the machine and the command line.

use std::fs::File;
use std::io;
use std::time::SystemTime;

use frameperf_perfdata::{Host, Writer};

use crate::args::{CallGraph, RecordArgs};
use crate::kernel::setup::Setup;
use crate::kernel::{cpu_speed, sys};

pub fn write(file: File, args: &RecordArgs, setup: &Setup) -> io::Result<Writer> {
    let keeps_raw_stacks = args.no_unwind && matches!(args.call_graph(), CallGraph::Dwarf(_));
    // Side records are written as the first event's.
    let side_flags = std::iter::once(setup.basis.side_flags).chain(std::iter::repeat(0));
    let events = setup.events.iter().zip(side_flags);
    let stored: Vec<_> = events
        .map(|(event, flags)| event.stored(keeps_raw_stacks, flags))
        .collect();
    let mut writer = match args.compress {
        true => Writer::compressing(file, &stored)?,
        false => Writer::new(file, &stored)?,
    };
    writer.set_host(&host(setup))?;
    writer.set_tracepoints(
        setup
            .events
            .iter()
            .filter_map(|it| it.tracepoint.clone())
            .collect(),
    );

    let clock = if setup.basis.has_monotonic_clock() {
        "monotonic"
    } else {
        "perf"
    };
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    writer.set_meta("clockid", clock)?;
    writer.set_meta("timestamp", &now.as_secs().to_string())?;
    writer.set_meta(
        "system_wide_collection",
        &args.target.system_wide.to_string(),
    )?;
    if let Some(scheduling) = &setup.scheduling {
        if scheduling.is_simpleperfs_layout {
            writer.set_meta("trace_offcpu", "true")?;
        }
        writer.set_meta(
            "offcpu_missing",
            scheduling.missing.as_deref().unwrap_or_default(),
        )?;
        let capacities = cpu_speed::capacities(cpu_speed::SYSFS.as_ref(), &setup.cpus());
        writer.set_meta("cpu_capacities", &capacities)?;
    }
    if let Some(package) = &args.target.app {
        writer.set_meta("app_package_name", package)?;
    }
    for (key, value) in &args.add_meta_info {
        writer.set_meta(key, value)?;
    }
    writer.checkpoint()?;
    Ok(writer)
}

fn host(setup: &Setup) -> Host {
    let (arch, os_release) = sys::machine_and_release();
    Host {
        arch,
        os_release,
        cmdline: std::env::args_os()
            .map(|word| word.to_string_lossy().into_owned())
            .collect(),
        cpus: setup.outlets.len() as u32,
    }
}
