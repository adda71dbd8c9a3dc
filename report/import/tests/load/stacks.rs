//! Chains become stacks under the mappings and names of their moment.

use frameperf_analysis::{Quality, Selected};
use frameperf_perfdata::{Record, StackStatus};

use crate::script::{KERNEL, Script, stacks};

#[test]
fn equal_chains_share_a_stack_and_others_do_not() {
    let mut script = Script::new();
    let mut expected = Vec::new();
    // Every chain of up to four frames, twice, so that each follows longer and shorter ones.
    for number in (1..256_usize).chain((1..256).rev()) {
        let digits = (0..4).map(|place| (number >> (2 * place)) & 3);
        let frames: Vec<_> = digits.filter_map(|digit| digit.checked_sub(1)).collect();
        let chain: Vec<_> = frames.iter().map(|&it| 0x1000 + 0x10 * it as u64).collect();
        let names: Vec<_> = frames
            .iter()
            .map(|&it| ["main", "draw", "mix"][it])
            .collect();
        script.sample(&chain);
        expected.push(format!("game: {}", names.join(" ")));
    }
    let profile = script.load();
    assert_eq!(stacks(&profile), expected);
    assert_eq!(profile.stacks.len(), 3 + 9 + 27 + 81);
}

#[test]
fn follows_forks_execs_renames_and_replaced_mappings() {
    let mut script = Script::new();
    let chain = [0x1010, 0x1000];
    script.fork(1, 2);
    script.sample(&chain);
    script.name("render", false);
    script.sample(&chain);
    script.fork(3, 3);
    script.sample(&chain);
    script.map("/app/game", 0x1000, &["new_main", "new_draw"]);
    script.sample(&chain);
    script.name("tool", true);
    script.sample(&chain);
    (script.stamp.pid, script.stamp.tid) = (1, 1);
    script.sample(&chain);
    let expected = [
        "game: draw main",
        "render: draw main",
        "render: draw main",
        "render: new_draw new_main",
        "tool: unknown[+1010]",
        "game: draw main",
    ];
    assert_eq!(stacks(&script.load()), expected);
}

#[test]
fn an_unmapped_caller_ends_a_stack_except_in_the_kernel() {
    let mut script = Script::new();
    script.map("[kernel.kallsyms]", KERNEL, &["copy", "syscall"]);
    script.sample(&[0x9000, 0x1000]);
    script.sample(&[0x1020, 0x9000, 0x1000]);
    script.sample(&[KERNEL, KERNEL + 0x8000, KERNEL + 0x10, 0x1010, 0x1000]);
    let expected = [
        "game: unknown[+9000] main",
        "game: mix",
        "game: copy unknown[+48000000] syscall draw main",
    ];
    let profile = script.load();
    assert_eq!(stacks(&profile), expected);
    assert_eq!(Quality::of(&Selected::all(&profile)).flaws.cut_stacks, 1);
}

#[test]
fn the_summary_counts_what_was_lost_cut_and_unnamed() {
    let mut script = Script::new();
    script.sample(&[0x1000]);
    script.sample(&[0x1800]);
    for status in [StackStatus::Cut, StackStatus::Joined] {
        script.status = status;
        script.sample(&[0x1000]);
    }
    script.write(Record::Lost {
        stamp: script.stamp,
        count: 6,
    });
    let profile = script.load();
    let quality = Quality::of(&Selected::all(&profile));
    assert_eq!(
        quality.summary(),
        "4 samples, 6 lost, 25.0% with cut stacks, 25.0% with joined stacks, \
         25.0% without a symbol, sampling error up to ±49.0 points"
    );
    let [lost, unnamed] = &quality.warnings()[..] else {
        panic!("{:?}", quality.warnings())
    };
    assert!(
        lost.starts_with("6 of 10 samples (60.0%) were lost"),
        "{lost}"
    );
    assert!(
        unnamed.contains("/app/game (build-id 0101") && unnamed.ends_with("--symdir"),
        "{unnamed}"
    );
}
