//! A long Perfetto trace of a busy phone, in which one section makes every 97th frame late.
//!
//! Per megabyte it has about as many switches and wake-ups as a real trace of an app's start on
//! Android 13, in the same compact form, and more sections.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use frameperf_testkit::{Proto, SyntheticFrame, SyntheticTrace};

pub const PLANTED: &str = "decodeThumbnail";

const MS: u64 = 1_000_000;
const REFRESH: u64 = 16_666_667;
/// The refreshes of one part of the file. Its last frame is late, and takes up two more.
const REFRESHES: u64 = 99;
const APP: u32 = 5000;
const RENDER_THREAD: u32 = APP + 1;
const SERVICES: u32 = 1000;
const SERVICE_THREADS: u64 = 400;
const CPUS: u32 = 8;
/// On each CPU that the app does not use, in each refresh.
const TASKS: u64 = 12;

/// Returns the numbers of frames and of late frames.
pub fn write(path: &Path, bytes: u64) -> Result<[u64; 2]> {
    let mut file = BufWriter::new(File::create(path)?);
    let (mut written, mut parts) = (0, 0);
    while written < bytes {
        let part = part(parts);
        file.write_all(&part)?;
        written += part.len() as u64;
        parts += 1;
    }
    file.flush()?;
    Ok([parts * (REFRESHES - 2), parts])
}

fn part(number: u64) -> Vec<u8> {
    let first = 1 + number * REFRESHES;
    let mut trace = SyntheticTrace::continued(first * REFRESH);
    trace.process(APP, "com.example.feed");
    trace.thread(APP, RENDER_THREAD, "RenderThread");
    trace.process(SERVICES, "system_server");
    for thread in 1..=SERVICE_THREADS as u32 {
        trace.thread(
            SERVICES,
            SERVICES + thread,
            &format!("binder:1000_{thread}"),
        );
    }
    for token in first..first + REFRESHES - 2 {
        draw(&mut trace, token, token == first + REFRESHES - 3);
    }
    for cpu in 2..CPUS {
        serve(&mut trace, cpu, first);
    }
    trace.to_bytes()
}

fn draw(trace: &mut SyntheticTrace, token: u64, is_late: bool) {
    let (start, extra) = (token * REFRESH, if is_late { 30 * MS } else { 0 });
    let (drawn, done) = (start + 4 * MS + extra, start + 7 * MS + extra);
    trace.wake(start - 20_000, 0, 0, APP);
    trace.run(start - 1000..drawn + 1000, 0, APP, SyntheticTrace::ASLEEP);
    trace.section(start..drawn, APP, &format!("Choreographer#doFrame {token}"));
    trace.section(start + MS..start + 2 * MS + extra, APP, PLANTED);
    trace.wake(drawn - MS / 2, 0, APP, RENDER_THREAD);
    trace.run(
        drawn - MS / 4..done + 1000,
        1,
        RENDER_THREAD,
        SyntheticTrace::ASLEEP,
    );
    trace.section(
        drawn - MS / 5..done,
        RENDER_THREAD,
        &format!("DrawFrames {token}"),
    );
    trace.frame(&SyntheticFrame {
        pid: APP,
        token,
        layer: Some("TX - com.example.feed/.Main#0"),
        expected: start..start + REFRESH,
        actual: start..done,
        jank: if is_late { 64 } else { 1 },
        ..SyntheticFrame::default()
    });
}

/// Short tasks of other threads, each with a wake-up, two switches and two sections.
fn serve(trace: &mut SyntheticTrace, cpu: u32, first: u64) {
    let (mut switches, mut wakings) = (Vec::new(), Vec::new());
    let own_threads = SERVICE_THREADS / u64::from(CPUS);
    for task in first * TASKS..(first + REFRESHES) * TASKS {
        let start = task * REFRESH / TASKS;
        let tid = SERVICES + 1 + (u64::from(cpu) * own_threads + task % own_threads) as u32;
        wakings.push((start, u64::from(tid)));
        switches.push((start + 20_000, 0, u64::from(tid)));
        switches.push((start + 600_000, SyntheticTrace::ASLEEP, 0));
        let outer = format!("AIDL::java::IWindowManager::call{}::server", task % 500);
        trace.section(start + 30_000..start + 500_000, tid, &outer);
        trace.section(
            start + 40_000..start + 400_000,
            tid,
            "applySurfaceChanges and layout",
        );
        trace.marker(
            start + 550_000,
            tid,
            &format!("C|{SERVICES}|pending {cpu}|{}", task % 7),
        );
    }
    let deltas = |times: Vec<u64>| {
        let before = std::iter::once(0).chain(times.iter().map(|it| it + AHEAD));
        Vec::from_iter(times.iter().zip(before).map(|(it, last)| it + AHEAD - last))
    };
    const AHEAD: u64 = SyntheticTrace::BOOTTIME_AHEAD;
    let compact = (Proto::new().bytes(5, "swapper").bytes(5, "binder"))
        .packed(1, deltas(switches.iter().map(|it| it.0).collect()))
        .packed(2, switches.iter().map(|it| it.1))
        .packed(3, switches.iter().map(|it| it.2))
        .packed(4, switches.iter().map(|_| 120))
        .packed(6, switches.iter().map(|it| u64::from(it.2 != 0)))
        .packed(7, deltas(wakings.iter().map(|it| it.0).collect()))
        .packed(8, wakings.iter().map(|it| it.1))
        .packed(9, wakings.iter().map(|_| cpu.into()))
        .packed(10, wakings.iter().map(|_| 120))
        .packed(11, wakings.iter().map(|_| 1));
    let bundle = Proto::new().number(1, cpu).bytes(4, compact);
    trace.packet(2, Proto::new().bytes(1, bundle));
}
