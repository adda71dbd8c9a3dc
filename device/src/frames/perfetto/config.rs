//! What Perfetto is asked to record, as its `TraceConfig` message.
//!
//! The binary form lets a device pass over a field that it does not know. The text form fails.

use prost::Message;

use crate::frames::request::FrameRequest;

/// Perfetto stops at either, even if everything that should stop it has been killed.
pub const LONGEST_MINUTES: u32 = 10;
pub const LARGEST_MB: u64 = 500;

const EVENTS: [&str; 11] = [
    "ftrace/print",
    "task/task_newtask",
    "task/task_rename",
    "sched/sched_process_free",
    "binder/binder_transaction",
    "binder/binder_transaction_received",
    "power/cpu_frequency",
    "power/cpu_frequency_limits",
    "power/gpu_frequency",
    "thermal/thermal_temperature",
    "thermal/cdev_update",
];
const SCHEDULER_EVENTS: [&str; 2] = ["sched/sched_switch", "sched/sched_waking"];
const CATEGORIES: [&str; 6] = ["gfx", "view", "dalvik", "aidl", "am", "input"];

/// The buffers' places. Names have their own, so that a burst of events cannot overwrite them.
const EVENT_BUFFER: u32 = 0;
const NAME_BUFFER: u32 = 1;

#[derive(Message)]
struct TraceConfig {
    #[prost(message, repeated, tag = "1")]
    buffers: Vec<Buffer>,
    #[prost(message, repeated, tag = "2")]
    data_sources: Vec<DataSource>,
    #[prost(uint32, tag = "3")]
    duration_ms: u32,
    #[prost(bool, tag = "8")]
    write_into_file: bool,
    #[prost(uint32, tag = "9")]
    file_write_period_ms: u32,
    #[prost(uint64, tag = "10")]
    max_file_size_bytes: u64,
    #[prost(uint32, tag = "13")]
    flush_period_ms: u32,
}

#[derive(Message)]
struct Buffer {
    #[prost(uint32, tag = "1")]
    size_kb: u32,
}

#[derive(Message)]
struct DataSource {
    #[prost(message, required, tag = "1")]
    config: SourceConfig,
}

#[derive(Message)]
struct SourceConfig {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(uint32, tag = "2")]
    target_buffer: u32,
    #[prost(message, optional, tag = "100")]
    ftrace: Option<Ftrace>,
    #[prost(message, optional, tag = "103")]
    process_stats: Option<ProcessStats>,
}

#[derive(Message)]
struct Ftrace {
    #[prost(string, repeated, tag = "1")]
    events: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    atrace_categories: Vec<String>,
    #[prost(string, repeated, tag = "3")]
    atrace_apps: Vec<String>,
    #[prost(message, required, tag = "12")]
    compact_sched: CompactSched,
}

#[derive(Message)]
struct CompactSched {
    #[prost(bool, tag = "1")]
    enabled: bool,
}

#[derive(Message)]
struct ProcessStats {
    #[prost(bool, tag = "2")]
    scan_all_processes_on_start: bool,
}

pub fn encode(request: &FrameRequest) -> Vec<u8> {
    let scheduler = SCHEDULER_EVENTS
        .into_iter()
        .filter(|_| request.thread_states);
    let ftrace = Ftrace {
        events: (EVENTS.into_iter().chain(scheduler).map(String::from)).collect(),
        atrace_categories: CATEGORIES.map(String::from).into(),
        atrace_apps: vec![request.package.clone(), format!("{}:*", request.package)],
        compact_sched: CompactSched { enabled: true },
    };
    let source = |name: &str, target_buffer| SourceConfig {
        name: name.into(),
        target_buffer,
        ..SourceConfig::default()
    };
    let sources = [
        source("android.surfaceflinger.frametimeline", EVENT_BUFFER),
        SourceConfig {
            ftrace: Some(ftrace),
            ..source("linux.ftrace", EVENT_BUFFER)
        },
        SourceConfig {
            process_stats: Some(ProcessStats {
                scan_all_processes_on_start: true,
            }),
            ..source("linux.process_stats", NAME_BUFFER)
        },
    ];
    let config = TraceConfig {
        buffers: [32 << 10, 4 << 10].map(|size_kb| Buffer { size_kb }).into(),
        data_sources: sources.map(|config| DataSource { config }).into(),
        duration_ms: LONGEST_MINUTES * 60_000,
        write_into_file: true,
        file_write_period_ms: 1000,
        max_file_size_bytes: LARGEST_MB * 1_000_000,
        // SurfaceFlinger writes little, and would hold it back until a page is full.
        flush_period_ms: 2000,
    };
    config.encode_to_vec()
}
