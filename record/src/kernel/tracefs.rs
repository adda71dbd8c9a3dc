//! Looks tracepoints up.

use std::path::Path;
use std::{fs, io, thread};

use anyhow::{Context, Result, bail};
use frameperf_perfdata::Tracepoint;

use super::sys;

const MOUNT_POINTS: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];

/// The number and description of `system:name`. `known` has formats by name, read by another.
pub fn find(event: &str, known: &[(String, String)]) -> Result<(u64, Tracepoint)> {
    let (system, name) = event.split_once(':').unwrap_or_default();
    let format = match known.iter().find(|it| it.0 == event) {
        Some((_, format)) => format.clone(),
        None => with_tracefs(|| read_format(system, name))?,
    };
    let number = format
        .lines()
        .find_map(|it| it.strip_prefix("ID: ")?.parse().ok());
    let number = number.with_context(|| format!("tracepoint {event:?} has no id; use another"))?;
    let system = system.to_owned();
    Ok((number, Tracepoint { system, format }))
}

/// Where tracefs is not mounted, root mounts it for one short-lived thread alone.
fn with_tracefs<T: Send>(read: impl Fn() -> T + Sync) -> T {
    let is_mounted = |root| Path::new(root).join("events").exists();
    if sys::user_id() != 0 || MOUNT_POINTS.into_iter().any(is_mounted) {
        return read();
    }
    let mounted = || sys::mount_tracefs_privately().ok().map(|()| read());
    let found = thread::scope(|scope| {
        let reader = thread::Builder::new().spawn_scoped(scope, mounted);
        reader.ok()?.join().ok()?
    });
    found.unwrap_or_else(read)
}

fn read_format(system: &str, name: &str) -> Result<String> {
    let event = format!("{system}:{name}");
    let is_plain = |part: &str| !part.is_empty() && !part.contains(['/', '.']);
    let mut is_denied = false;
    for root in MOUNT_POINTS {
        let events = Path::new(root).join("events");
        match events.metadata() {
            Ok(_)
                if is_plain(system)
                    && is_plain(name)
                    && events.join(system).join(name).exists() =>
            {
                return fs::read_to_string(events.join(system).join(name).join("format"))
                    .with_context(|| format!("cannot read tracepoint {event}; run as root"));
            }
            Ok(_) => bail!(
                "unknown event {event:?}; {} has the tracepoints",
                events.display()
            ),
            Err(error) => is_denied |= error.kind() == io::ErrorKind::PermissionDenied,
        }
    }
    if is_denied {
        bail!("cannot look up tracepoint {event:?}: tracefs is closed to this user; run as root");
    }
    bail!(
        "cannot look up tracepoint {event:?}: tracefs is not mounted; run `sudo mount -t tracefs \
         nodev {}`",
        MOUNT_POINTS[0]
    )
}

/// Every `system:name`; none where tracefs is absent or closed.
pub fn names() -> Vec<String> {
    let read = |root| fs::read_to_string(Path::new(root).join("available_events")).ok();
    let list = with_tracefs(|| MOUNT_POINTS.into_iter().find_map(read)).unwrap_or_default();
    list.lines().map(str::to_owned).collect()
}
