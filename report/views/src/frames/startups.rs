//! The start-ups of apps, each with its main thread's time.

use std::io::Result;

use frameperf_analysis::Breakdown;
use frameperf_frames::StartupKind;
use serde::Serialize;

use crate::styled::TextOut;
use crate::units::milliseconds;

pub fn write(out: &mut dyn TextOut, Breakdown { startup, parts }: &Breakdown) -> Result<()> {
    let whole = milliseconds(startup.end - startup.start);
    let pid = (startup.pid).map_or(String::new(), |pid| format!(" (pid {pid})"));
    let kind = (startup.kind).map_or(String::new(), |kind| format!(", {}", kind.name()));
    let package = startup.package.escape_debug();
    out.heading(&format!("Start-up of {package}{pid}: {whole:.2}ms{kind}"))?;
    if parts.is_empty() {
        return writeln!(
            out,
            "  The trace does not show its main thread; trace the category `am` and the app."
        );
    }
    out.heading("       Time    Share  Main thread")?;
    for &(reason, time) in parts {
        let time = milliseconds(time);
        writeln!(out, "{time:9.2}ms {:7.2}%  {reason}", 100.0 * time / whole)?;
    }
    Ok(())
}

#[derive(Serialize)]
pub struct Json<'a> {
    package: &'a str,
    pid: Option<u32>,
    kind: Option<&'static str>,
    start_ns: u64,
    duration_ms: f64,
    breakdown: Vec<Part>,
}

#[derive(Serialize)]
struct Part {
    reason: &'static str,
    ms: f64,
}

impl<'a> Json<'a> {
    pub fn of(Breakdown { startup, parts }: &Breakdown<'a>) -> Self {
        let parts = parts.iter().map(|&(reason, time)| Part {
            reason,
            ms: milliseconds(time),
        });
        Self {
            package: &startup.package,
            pid: startup.pid.map(|it| it.0),
            kind: startup.kind.map(StartupKind::name),
            start_ns: startup.start.0,
            duration_ms: milliseconds(startup.end - startup.start),
            breakdown: parts.collect(),
        }
    }
}
