//! The types of records.

pub const MMAP: u32 = 1;
pub const LOST: u32 = 2;
pub const COMM: u32 = 3;
pub const EXIT: u32 = 4;
pub const THROTTLE: u32 = 5;
pub const FORK: u32 = 7;
pub const SAMPLE: u32 = 9;
pub const MMAP2: u32 = 10;
pub const LOST_SAMPLES: u32 = 13;
pub const SWITCH: u32 = 14;
pub const SWITCH_CPU_WIDE: u32 = 15;
pub const KSYMBOL: u32 = 17;
pub const CALLCHAIN_DEFERRED: u32 = 22;
/// From here up, records come from a tool and have no trailer.
pub const FIRST_OF_TOOLS: u32 = 64;
pub const ATTR: u32 = 64;
pub const TRACING_DATA: u32 = 66;
pub const BUILD_ID: u32 = 67;
pub const FINISHED_ROUND: u32 = 68;
pub const AUXTRACE: u32 = 71;
pub const EVENT_UPDATE: u32 = 78;
pub const FEATURE: u32 = 80;
pub const COMPRESSED: u32 = 81;
pub const COMPRESSED2: u32 = 83;
/// From here up, the header has a 32-bit size and no flags.
pub const FIRST_OF_SIMPLEPERF: u32 = 32768;
pub const KERNEL_SYMBOL: u32 = 32769;
pub const DSO: u32 = 32770;
pub const SYMBOL: u32 = 32771;
pub const SPLIT: u32 = 32772;
pub const SPLIT_END: u32 = 32773;
pub const EVENT_ID: u32 = 32774;
pub const SIMPLEPERF_TRACING_DATA: u32 = 32777;

/// Each range's first number, and its names in order.
const NAMES: [(u32, &[&str]); 3] = [
    (
        MMAP,
        &[
            "mmap",
            "lost",
            "comm",
            "exit",
            "throttle",
            "unthrottle",
            "fork",
            "read",
            "sample",
            "mmap2",
            "aux",
            "itrace_start",
            "lost_samples",
            "switch",
            "switch_cpu_wide",
            "namespaces",
            "ksymbol",
            "bpf_event",
            "cgroup",
            "text_poke",
            "aux_output_hw_id",
            "callchain_deferred",
        ],
    ),
    (
        FIRST_OF_TOOLS,
        &[
            "attr",
            "event_type",
            "tracing_data",
            "build_id",
            "finished_round",
            "id_index",
            "auxtrace_info",
            "auxtrace",
            "auxtrace_error",
            "thread_map",
            "cpu_map",
            "stat_config",
            "stat",
            "stat_round",
            "event_update",
            "time_conv",
            "feature",
            "compressed",
            "finished_init",
            "compressed2",
            "bpf_metadata",
        ],
    ),
    (
        FIRST_OF_SIMPLEPERF + 1,
        &[
            "kernel_symbol",
            "dso",
            "symbol",
            "split",
            "split_end",
            "event_id",
            "callchain",
            "unwinding_result",
            "tracing_data",
            "debug",
        ],
    ),
];

/// `None` for a type that we have not heard of.
pub fn name(kind: u32) -> Option<&'static str> {
    let mut ranges = NAMES.iter();
    ranges.find_map(|(first, names)| names.get(kind.checked_sub(*first)? as usize).copied())
}
