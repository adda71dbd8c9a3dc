//! What frameperf keeps on a device. Apps can read its folder, but not write to it.

pub const FOLDER: &str = "/data/local/tmp/frameperf";
/// There from the start of a recording until it has been fetched.
pub const RECORDING: &str = "/data/local/tmp/frameperf/perf.data";
/// Where a new run moves a recording that nobody fetched.
pub const UNFETCHED: &str = "/data/local/tmp/frameperf/unfetched.data";
pub const RECORDER_PID: &str = "/data/local/tmp/frameperf/recorder.pid";
/// simpleperf writes to it once it takes samples.
pub const STARTED: &str = "/data/local/tmp/frameperf/started";
/// The earlier values of the settings that are changed at the moment.
pub const JOURNAL: &str = "/data/local/tmp/frameperf/undo";
pub const LIBRARIES: &str = "/data/local/tmp/frameperf/native_libs";
/// A copy of a file that adbd may not read.
pub const STAGED: &str = "/data/local/tmp/frameperf/staged";
/// Names the file on the computer that holds the frames of `RECORDING`.
pub const SPOOL_NUMBER: &str = "/data/local/tmp/frameperf/frames.id";
/// What was seen of the start-up in `RECORDING`.
pub const STARTUP: &str = "/data/local/tmp/frameperf/startup.txt";
/// What atrace saw beside `RECORDING`, and its name until atrace has stopped.
pub const TRACE: &str = "/data/local/tmp/frameperf/atrace.txt";
pub const TRACE_PART: &str = "/data/local/tmp/frameperf/atrace.part";
/// What Perfetto saw beside `RECORDING`. SELinux lets it write to no other folder.
pub const SYSTEM_TRACE: &str = "/data/misc/perfetto-traces/frameperf.pftrace";
pub const PERFETTO_PID: &str = "/data/local/tmp/frameperf/perfetto.pid";
