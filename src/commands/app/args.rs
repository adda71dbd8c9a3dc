//! The flags of `frameperf app`, and the requests to the device that they stand for.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use frameperf_device::{
    ColdStarts, FrameRequest, FrameSource, Launch, Milestone, RecorderChoice, Request,
    StartupRequest, Target, ThreadStates, split_words,
};

use super::script::Gestures;
use crate::device_args::DeviceArgs;

const DEFAULT_OPTIONS: &str = "-e task-clock:u -f 1000 -g";
const DEFAULT_DURATION: &str = "--duration 10";

#[derive(Debug, clap::Args)]
#[command(
    infer_long_args = true,
    group = ArgGroup::new("target").multiple(false),
    group = ArgGroup::new("work").required(true).multiple(true)
        .args(["app", "native_program", "cmd", "pid", "tid", "system_wide", "resume"]),
    group = ArgGroup::new("start").multiple(false),
    group = ArgGroup::new("for_apps").multiple(true)
        .args(["launch", "activity", "test", "compile_java_code", "frame_source", "atrace"])
        .conflicts_with_all(["native_program", "cmd", "pid", "tid", "system_wide"]),
    after_help = "Examples:
  frameperf app -p com.example.game --native_lib_dir app/build/intermediates/cxx
  frameperf app -p com.example.game --launch -r \"-e task-clock:u -f 4000 -g --duration 5\"
  frameperf app -p com.example.game --launch --until first-frame --repeat 5 -o before.data
  frameperf app -p com.example.game --run ./scroll.sh
  frameperf app -np surfaceflinger"
)]
pub struct Args {
    /// Profile all processes of this app
    #[arg(short = 'p', long, value_name = "PACKAGE", group = "target", value_parser = NonEmpty::new())]
    pub(super) app: Option<String>,
    /// Profile a running native program, by name (also -np)
    #[arg(long = "native_program", value_name = "NAME", group = "target", value_parser = NonEmpty::new())]
    native_program: Option<String>,
    /// Run a command on the device, and profile it (also -cmd)
    #[arg(long, value_name = "COMMAND", group = "target", value_parser = parse_command)]
    cmd: Option<Words>,
    /// Profile these processes
    #[arg(long, num_args = 1.., value_delimiter = ',', group = "target")]
    pid: Vec<u32>,
    /// Profile these threads
    #[arg(long, num_args = 1.., value_delimiter = ',', group = "target")]
    tid: Vec<u32>,
    /// Profile the whole system (needs root)
    #[arg(long = "system_wide", group = "target")]
    system_wide: bool,
    /// Record nothing; fetch the recording of a run that was cut off
    #[arg(long)]
    pub(super) resume: bool,

    /// Restart the app, and record from its start
    #[arg(long, group = "start")]
    launch: bool,
    /// Restart the app at this activity, such as .MainActivity
    #[arg(short = 'a', long, group = "start")]
    activity: Option<String>,
    /// Restart the app to run this instrumentation test
    #[arg(short = 't', long, value_name = "CLASS", group = "start")]
    test: Option<String>,
    /// Record a cold start up to this point, as the section `startup`
    #[arg(
        long,
        value_name = "POINT",
        requires = "start",
        conflicts_with = "test"
    )]
    until: Option<UntilArg>,
    /// How long --until waits
    #[arg(long, value_name = "SECONDS", requires = "until", default_value = "30",
          value_parser = clap::value_parser!(u64).range(1..=StartupRequest::LONGEST_TIMEOUT_S))]
    timeout: u64,
    /// Record while this file or shell line runs on this machine, with ANDROID_SERIAL set
    #[arg(long, value_name = "SCRIPT", value_parser = Gestures::parse)]
    pub(super) run: Option<Gestures>,
    /// Record N times, into perf-1.data, perf-2.data and so on
    #[arg(long, value_name = "N", conflicts_with = "resume",
          value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub(super) repeat: Option<u32>,
    /// Compile the app's bytecode first, as Android 7 and 8 need for Java frames
    #[arg(long = "compile_java_code")]
    compile_java_code: bool,
    /// Where the app's frame times come from [default: auto]
    #[arg(long, value_name = "NAME")]
    frame_source: Option<FrameSourceArg>,
    /// Also capture the app's trace sections, and Android's own, as a Perfetto trace does unasked
    #[arg(long)]
    atrace: bool,
    /// Do not record when the app's threads wait
    #[arg(long, conflicts_with = "until")]
    no_thread_states: bool,

    /// Options for the recorder, as `frameperf record` takes them [default: -e task-clock:u -f 1000
    /// -g, and without --until or --run, --duration 10]
    #[arg(short = 'r', long = "record_options", value_name = "OPTIONS", allow_hyphen_values = true,
          value_parser = parse_options)]
    record_options: Option<Words>,
    /// Count and time these functions or methods, with * and ? as wildcards, in code that has
    /// frameperf's hooks (may be repeated)
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    time_functions: Vec<String>,
    /// Also keep each timed call of at least so many microseconds as a section [default: 100]
    #[arg(long, value_name = "MICROSECONDS", requires = "time_functions")]
    min_duration: Option<u32>,
    /// Which recorder runs on the device
    #[arg(long, value_name = "NAME", default_value = "auto")]
    recorder: RecorderArg,
    /// A folder with the unstripped libraries, at any depth (also -lib; may be repeated)
    #[arg(long = "native_lib_dir", alias = "lib", value_name = "DIR")]
    pub(super) native_lib_dir: Vec<PathBuf>,
    /// The file to write; an earlier one becomes FILE.old
    #[arg(
        short = 'o',
        long = "perf_data_path",
        alias = "output",
        value_name = "FILE",
        default_value = "perf.data"
    )]
    pub(super) output: PathBuf,
    /// Leave binary_cache as it is (also -nb)
    #[arg(long = "skip_collect_binaries")]
    pub(super) skip_collect_binaries: bool,

    #[command(flatten)]
    pub(super) device: DeviceArgs,
    /// Use neither `adb root` nor su
    #[arg(long = "disable_adb_root")]
    pub(super) disable_adb_root: bool,
    /// An NDK, whose simpleperf is used if one is needed and the device has none, or an old one
    #[arg(long = "ndk_path", value_name = "DIR")]
    pub(super) ndk_path: Option<PathBuf>,
    /// Accepted for app_profiler.py's sake
    #[arg(long = "log", value_name = "LEVEL", hide = true)]
    _log: Option<String>,
    /// Accepted for app_profiler.py's sake
    #[arg(long = "unrepresentative_profile_debug_app", hide = true)]
    _debug_app: bool,
}

#[derive(Debug, Clone)]
struct Words(Vec<String>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum RecorderArg {
    /// Ours where it can run and takes the options, else simpleperf
    Auto,
    Frameperf,
    Simpleperf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FrameSourceArg {
    /// A Perfetto trace from Android 12; else whichever of the next two shows the app's drawing
    Auto,
    /// For views and Compose
    Gfxinfo,
    /// For games and video, which draw on their own surface
    Surfaceflinger,
    None,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum UntilArg {
    /// Android shows the app's first frame
    FirstFrame,
    /// The app calls reportFullyDrawn()
    FullyDrawn,
}

fn parse_command(text: &str) -> Result<Words> {
    let words = split_words(text)?;
    ensure!(!words.is_empty(), "it names no command");
    Ok(Words(words))
}

fn parse_options(text: &str) -> Result<Words> {
    let words = split_words(text)?;
    ensure!(
        !words.iter().any(|word| word == "-o" || word == "--output"),
        "give -o to `frameperf app` itself, outside the quotes"
    );
    Ok(Words(words))
}

impl Args {
    pub(super) fn expects_frames(&self) -> bool {
        self.app.is_some() && self.frame_source != Some(FrameSourceArg::None)
    }

    pub(super) fn to_startup_request(&self) -> Option<StartupRequest> {
        Some(StartupRequest {
            until: match self.until? {
                UntilArg::FirstFrame => Milestone::FirstFrame,
                UntilArg::FullyDrawn => Milestone::FullyDrawn,
            },
            timeout: Duration::from_secs(self.timeout),
        })
    }

    fn to_record_options(&self) -> Vec<String> {
        let patterns = self.time_functions.iter();
        let timing = (patterns.map(|it| format!("--time-functions={it}")))
            .chain(self.min_duration.map(|it| format!("--min-duration={it}")));
        timing.chain(self.to_sampling_options()).collect()
    }

    fn to_sampling_options(&self) -> Vec<String> {
        if let Some(words) = &self.record_options {
            return words.0.clone();
        }
        let ends_by_itself = self.until.is_some() || self.run.is_some();
        let duration = if ends_by_itself { "" } else { DEFAULT_DURATION };
        let words = DEFAULT_OPTIONS
            .split(' ')
            .chain(duration.split_whitespace());
        words.map(str::to_owned).collect()
    }

    pub(super) fn to_frame_request(&self) -> Option<FrameRequest> {
        Some(FrameRequest {
            package: self.app.clone()?,
            source: match self.frame_source {
                None | Some(FrameSourceArg::Auto) => FrameSource::Auto,
                Some(FrameSourceArg::Gfxinfo) => FrameSource::Gfxinfo,
                Some(FrameSourceArg::Surfaceflinger) => FrameSource::SurfaceFlinger,
                Some(FrameSourceArg::None) => FrameSource::None,
            },
            atrace: self.atrace,
            thread_states: !self.no_thread_states,
            cold_starts: match (self.until, self.repeat) {
                (None, _) => ColdStarts::None,
                (_, None | Some(1)) => ColdStarts::One,
                _ => ColdStarts::Several,
            },
        })
    }

    pub(super) fn to_request(&self) -> Request {
        Request {
            target: self.to_target(),
            record_options: self.to_record_options(),
            thread_states: match (self.no_thread_states, self.until) {
                (true, _) => ThreadStates::Off,
                (_, Some(_)) => ThreadStates::AsOffCpuTime,
                _ if self.expects_frames() => ThreadStates::FromStart,
                _ => ThreadStates::FromFirstFrame,
            },
            recorder: match self.recorder {
                RecorderArg::Auto => RecorderChoice::Auto,
                RecorderArg::Frameperf => RecorderChoice::Frameperf,
                RecorderArg::Simpleperf => RecorderChoice::Simpleperf,
            },
            library_folders: self.native_lib_dir.clone(),
            ndk: self.ndk_path.clone(),
        }
    }

    fn to_target(&self) -> Target {
        if let Some(package) = &self.app {
            let launch = (self.activity.clone().map(Launch::Activity))
                .or(self.test.clone().map(Launch::Test))
                .or(self.launch.then_some(Launch::Main));
            Target::App {
                package: package.clone(),
                launch,
                compile_java_code: self.compile_java_code,
            }
        } else if let Some(name) = &self.native_program {
            Target::Program(name.clone())
        } else if let Some(words) = &self.cmd {
            Target::Command(words.0.clone())
        } else if !self.pid.is_empty() {
            Target::Processes(self.pid.clone())
        } else if !self.tid.is_empty() {
            Target::Threads(self.tid.clone())
        } else {
            Target::System
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::commands::{Command, respell};

    fn parse(line: &str) -> Result<Args, clap::Error> {
        let words = split_words(&format!("frameperf app {line}")).unwrap();
        let words = respell(words.into_iter().map(Into::into).collect());
        match crate::cli::Cli::try_parse_from(words)?.command {
            Command::App(args) => Ok(args),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn takes_the_command_lines_of_app_profiler() {
        for (line, target) in [
            (
                "-np surfaceflinger -nb --log debug",
                r#"Program("surfaceflinger")"#,
            ),
            (
                r#"-cmd "pm 'a b' -l" -lib=x"#,
                r#"Command(["pm", "a b", "-l"])"#,
            ),
            ("--pid 1 2 --ndk_path n", "Processes([1, 2])"),
            ("-p a --unrepresentative_profile_debug_app", "App"),
            ("--tid 3 --disable_adb_root", "Threads([3])"),
            ("--system_wide --perf_data_path p", "System"),
            ("--app a -a .Main -lib x", r#"Some(Activity(".Main"))"#),
            (
                "-p a --launch --compile",
                "Some(Main), compile_java_code: true",
            ),
        ] {
            let parsed = format!("{:?}", parse(line).unwrap().to_target());
            assert!(parsed.contains(target), "{line}: {parsed}");
        }
        let args = parse("-p a -r '-g --duration 1'").unwrap();
        assert_eq!(args.to_record_options(), ["-g", "--duration", "1"]);
        let is_timed = |line| {
            parse(line)
                .unwrap()
                .to_record_options()
                .contains(&"--duration".into())
        };
        assert!(is_timed("-p a") && !is_timed("-p a --run true"));
        assert!(!is_timed("-p a -a .B --until fully-drawn"));
        let args = parse("-p a -r -g --time-functions a.*,b --min-duration 5").unwrap();
        let expected = "--time-functions=a.* --time-functions=b --min-duration=5 -g";
        assert_eq!(args.to_record_options().join(" "), expected);
        assert!(parse("--resume").is_ok() && parse("-p a --launch --resume").is_ok());
    }

    #[test]
    fn refuses_what_cannot_be_meant() {
        for line in [
            "",
            "-p a --pid 1",
            "-np a --launch",
            "--pid 1 --atrace",
            "-p a --launch -a .B",
            "-p a -r '-o x'",
            "-cmd ' '",
            "-p a --until first-frame",
            "-p a -t T --until first-frame",
            "-p a --launch --timeout 3",
            "-p a --repeat 0",
            "-p a --run ./missing.sh",
            "-p a --run Cargo.toml",
        ] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
