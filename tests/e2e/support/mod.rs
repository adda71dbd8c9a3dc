//! What the end-to-end tests share: a folder to work in, parsers, and statistical bounds.

mod browsers;
pub mod dumps;
mod lab;
mod made;
mod played;
mod process;
mod report;
mod screen;
mod stacks;
mod tmux;
mod unpacked;

pub use lab::{FRAMEPERF, Lab};
pub use made::Made;
pub use played::{Fault, Flags, Played};
pub use process::{Running, assert_fails_in_one_line, is_root, needs_root, wait_until};
pub use report::Report;
pub use screen::Screen;
pub use stacks::{record_until, whole_share};
pub use tmux::Tmux;
pub use unpacked::{holds, page_facts};

use frameperf_testkit::{Folded, Stack, has_tools, skip};

/// Flags under which the kernel can walk a workload's stack.
pub const FRAME_POINTERS: &str = "-fno-omit-frame-pointer";

/// Every way to see the samples of `perf.data`, each of which takes `-o`. A new view belongs here.
pub const VIEWS: &[&str] = &[
    "report -g",
    "report --csv",
    "flamegraph",
    "html",
    "export --format folded",
    "export --format script",
    "export --format firefox",
    "export --format pprof",
    "export --format perfetto",
    "export --format studio",
    #[cfg(feature = "sqlite")]
    "export --format sqlite",
    #[cfg(feature = "sqlite")]
    "query SELECT*FROM[functions]",
];

/// A lab with these workloads built in it. Returns from the test if a compiler is missing.
macro_rules! lab {
    ($($workload:expr),*) => {{
        let lab = $crate::support::Lab::new();
        $(if lab.build($workload).is_none() {
            return;
        })*
        lab
    }};
}

/// Two CPUs that `taskset` may choose.
pub fn two_cpus() -> Option<[u32; 2]> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = (status.lines()).find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let cpus: Vec<&str> = allowed.unwrap().trim().split([',', '-']).collect();
    let [first, second, ..] = cpus[..] else {
        skip("two CPUs");
        return None;
    };
    has_tools(&["taskset"]).then(|| [first, second].map(|cpu| cpu.parse().unwrap()))
}

/// Checks a share against its true value, within five standard errors of a draw of `samples`.
#[track_caller]
pub fn assert_share(what: &str, measured: f64, expected: f64, samples: u64) {
    // Fewer would widen the bound until it proved nothing.
    assert!(samples >= 200, "{what}: only {samples} samples");
    let bound = 5.0 * (expected * (1.0 - expected) / samples as f64).sqrt();
    assert!(
        (measured - expected).abs() <= bound,
        "{what}: {measured:.4} is not within {bound:.4} of {expected} ({samples} samples)"
    );
}

/// Checks that there are stacks, and that at least `share` of their weight is as `expected`.
#[track_caller]
pub fn assert_at_least(share: f64, stacks: &Folded, expected: impl Fn(&Stack) -> bool) {
    assert!(stacks.total() > 0, "no such samples");
    let measured = stacks.share(&expected);
    let mut others = stacks.filter(|stack| !expected(stack)).stacks;
    others.sort_by_key(|stack| std::cmp::Reverse(stack.weight));
    let examples: Vec<String> = others.iter().take(5).map(describe).collect();
    assert!(
        measured >= share,
        "{measured:.4} of the samples are as expected, not {share}. The heaviest others:\n{}",
        examples.join("\n")
    );
}

/// Checks that the last of `calls` was hit, on whole stacks in which each of them calls the next.
#[track_caller]
pub fn assert_called_through(stacks: &Folded, calls: &[&str]) {
    let function = calls.last().expect("at least one function");
    let hits = stacks.filter(|stack| stack.has(function));
    assert!(hits.total() > 0, "no samples in {function}");
    assert_at_least(0.99, &hits, |stack| {
        stack.is_whole() && stack.has_calls(calls)
    });
}

/// Checks the profile of `shares.c` or `shares.rs`, whose function names start with `prefix`.
#[track_caller]
pub fn assert_fifty_thirty_twenty(lab: &Lab, prefix: &str) {
    let stacks = lab.stacks();
    let report = lab.report("--children --sort symbol");
    let [main, work] = ["main", "work"].map(|name| format!("{prefix}{name}"));
    assert_at_least(0.9, &stacks, |stack| stack.has(&work));
    let in_work = stacks.filter(|stack| stack.has(&work));
    for (name, expected) in [("fifty", 0.5), ("thirty", 0.3), ("twenty", 0.2)] {
        let caller = format!("{prefix}{name}");
        let share = in_work.share(|stack| stack.has_calls(&[&main, &caller, &work]));
        assert_share(name, share, expected, report.samples());
        let reported = report.row("Symbol", &caller).share("Children");
        let folded = stacks.share(|stack| stack.has(&caller));
        assert!(
            (reported - folded).abs() < 1e-4,
            "{name}: {reported} in the report, {folded} folded"
        );
    }
}

fn describe(stack: &Stack) -> String {
    let mut frames = stack.frames.clone();
    frames.dedup();
    if frames.len() > 12 {
        frames.splice(6..frames.len() - 6, ["…".to_owned()]);
    }
    format!("{} {}: {}", stack.weight, stack.thread, frames.join(" > "))
}
