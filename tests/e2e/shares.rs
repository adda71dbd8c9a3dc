//! A program that spends 50/30/20% under three callers reports so, however it was built.

use frameperf_testkit::Workload;

use crate::support::{FRAME_POINTERS, assert_called_through, assert_fifty_thirty_twenty};

fn check_toolchain(compiler: &str, flags: &str) {
    let workload = Workload::new("shares.c").compiler(compiler).flags(flags);
    let lab = lab!(
        workload.clone().flags(FRAME_POINTERS).named("with_fp"),
        workload.flags("-fomit-frame-pointer").named("without_fp")
    );
    lab.record("-e task-clock:u --call-graph fp ./with_fp 400");
    assert_fifty_thirty_twenty(&lab, "");
    lab.record("-e task-clock:u -g ./without_fp 400");
    assert_fifty_thirty_twenty(&lab, "");
    assert_called_through(&lab.stacks(), &["main", "fifty"]);
}

macro_rules! toolchains {
    ($($name:ident: $compiler:literal $flags:literal,)*) => {$(
        #[test]
        fn $name() {
            check_toolchain($compiler, $flags);
        }
    )*};
}

toolchains! {
    gcc_ld_pie: "gcc" "-fuse-ld=bfd -fPIE -pie",
    gcc_ld_fixed: "gcc" "-fuse-ld=bfd -fno-PIE -no-pie",
    gcc_lld_pie: "gcc" "-fuse-ld=lld -fPIE -pie",
    gcc_lld_fixed: "gcc" "-fuse-ld=lld -fno-PIE -no-pie",
    clang_ld_pie: "clang" "-fuse-ld=bfd -fPIE -pie",
    clang_ld_fixed: "clang" "-fuse-ld=bfd -fno-PIE -no-pie",
    clang_lld_pie: "clang" "-fuse-ld=lld -fPIE -pie",
    clang_lld_fixed: "clang" "-fuse-ld=lld -fno-PIE -no-pie",
    gcc_static: "gcc" "-static",
}

#[test]
fn rust_with_frame_pointers() {
    let lab = lab!(Workload::new("shares.rs").flags("-Cforce-frame-pointers=yes"));
    lab.record("-e task-clock:u --call-graph fp ./shares 400");
    assert_fifty_thirty_twenty(&lab, "shares::");
}

#[test]
fn rust_with_dwarf_and_v0_names() {
    let lab = lab!(Workload::new("shares.rs").flags("-Csymbol-mangling-version=v0"));
    lab.record("-e task-clock:u -g ./shares 400");
    assert_fifty_thirty_twenty(&lab, "shares::");
    assert_called_through(&lab.stacks(), &["shares::main", "shares::fifty"]);
}

#[test]
fn a_crowded_machine_is_sampled_less_often_and_keeps_its_totals() {
    const MS_EACH: u64 = 60;
    let lab = lab!(Workload::new("shares.c"));
    let crowd = 20 * std::thread::available_parallelism().unwrap().get() as u64;
    let script = format!("for _ in $(seq {crowd}); do ./shares {MS_EACH} & done; wait");
    std::fs::write(lab.path("crowd.sh"), script).unwrap();
    lab.record("-e task-clock:u -f 4000 -g sh crowd.sh");
    assert_fifty_thirty_twenty(&lab, "");
    let counted = lab.stacks().weight(|it| it.has("work")) as f64;
    let share = counted / (crowd * MS_EACH * 1_000_000) as f64;
    assert!((0.8..1.2).contains(&share), "{share} of the time");
    let at_the_full_rate = 4 * crowd * MS_EACH;
    let samples = lab.report("").samples();
    assert!(samples < at_the_full_rate * 2 / 3, "{samples} samples");
}

#[test]
fn raw_stacks_are_unwound_by_the_reader() {
    let lab = lab!(Workload::new("shares.c"));
    lab.record("-e task-clock:u -f 2000 --call-graph dwarf,16384 --no-unwind ./shares 400");
    assert_fifty_thirty_twenty(&lab, "");
    assert_called_through(&lab.stacks(), &["main", "fifty"]);
    let bytes_per_sample = lab.read("perf.data").len() as u64 / lab.report("").samples();
    assert!(
        bytes_per_sample > 400,
        "no raw stack fits in {bytes_per_sample} bytes"
    );
}

#[test]
fn the_last_call_graph_option_wins() {
    let lab = lab!(Workload::new("shares.c").flags("-fomit-frame-pointer"));
    let share_with_callers = || {
        lab.stacks()
            .share(|stack| stack.has_calls(&["fifty", "work"]))
    };
    lab.record("-e task-clock:u --call-graph fp -g ./shares 200");
    assert!(share_with_callers() > 0.3);
    lab.record("-e task-clock:u -g --call-graph fp ./shares 200");
    assert!(share_with_callers() < 0.01);
}
