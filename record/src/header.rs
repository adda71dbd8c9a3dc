//! What the file says of itself: the events, the machine and the command line.

use std::fs::File;
use std::io;
use std::time::SystemTime;

use frameperf_perfdata::{Event, Host, Writer, WriterOptions};

use crate::kernel::setup::Setup;
use crate::kernel::{cpu_speed, sys};
use crate::plan::{CallGraph, Plan, ThreadStates};

/// One for where waits begin, and one for wake-ups.
const SCHEDULER_EVENTS: u64 = 2;

pub fn write(file: File, plan: &Plan, setup: &Setup) -> io::Result<Writer> {
    let options = WriterOptions {
        compresses: plan.compresses,
        spare_events: match plan.thread_states {
            ThreadStates::FromFirstFrame => SCHEDULER_EVENTS,
            _ => 0,
        },
    };
    let mut writer = Writer::with_options(file, &stored_events(plan, setup), options)?;
    writer.set_host(&host(setup))?;
    let clock = match setup.basis.has_monotonic_clock() {
        true => "monotonic",
        false => "perf",
    };
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    writer.set_meta("clockid", clock)?;
    writer.set_meta("timestamp", &now.as_secs().to_string())?;
    writer.set_meta(
        "system_wide_collection",
        &plan.scope.is_whole_system.to_string(),
    )?;
    describe_events(&mut writer, plan, setup)?;
    if let Some(app) = &plan.scope.app {
        writer.set_meta("app_package_name", &app.package)?;
    }
    for (key, value) in &plan.meta {
        writer.set_meta(key, value)?;
    }
    writer.checkpoint()?;
    Ok(writer)
}

/// Adds the scheduler's events, which `setup` has gained since [`write`].
pub fn add_thread_states(writer: &mut Writer, plan: &Plan, setup: &Setup) -> io::Result<()> {
    // First, so that no reader ever takes the events for the user's.
    describe_events(writer, plan, setup)?;
    writer.checkpoint()?;
    writer.set_events(&stored_events(plan, setup))
}

fn stored_events(plan: &Plan, setup: &Setup) -> Vec<Event> {
    let keeps_raw_stacks = !plan.unwinds && matches!(plan.call_graph, CallGraph::Dwarf(_));
    // Side records are written as the first event's.
    let side_flags = std::iter::once(setup.basis.side_flags).chain(std::iter::repeat(0));
    let events = setup.events.iter().zip(side_flags);
    (events.map(|(event, flags)| event.stored(keeps_raw_stacks, flags))).collect()
}

fn describe_events(writer: &mut Writer, plan: &Plan, setup: &Setup) -> io::Result<()> {
    let tracepoints = setup.events.iter().filter_map(|it| it.tracepoint.clone());
    writer.set_tracepoints(tracepoints.collect());
    let Some(scheduling) = &setup.scheduling else {
        return Ok(());
    };
    if plan.thread_states != ThreadStates::AsOffCpuTime {
        writer.set_meta("first_state_event", &scheduling.first_event.to_string())?;
    } else if scheduling.is_simpleperfs_layout {
        writer.set_meta("trace_offcpu", "true")?;
    }
    writer.set_meta(
        "offcpu_missing",
        scheduling.missing.as_deref().unwrap_or_default(),
    )?;
    let capacities = cpu_speed::capacities(cpu_speed::SYSFS.as_ref(), &setup.cpus());
    writer.set_meta("cpu_capacities", &capacities)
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
