//! ART's frames and obfuscated names.

use std::collections::BTreeMap;

use frameperf_testkit::{Folded, run};

use super::Recordings;

/// The weight of each stack, without its `skipped` innermost frames.
fn weights(folded: &str, skipped: usize) -> BTreeMap<(String, Vec<String>), u64> {
    let mut weights = BTreeMap::new();
    for mut stack in Folded::parse(folded).stacks {
        stack.frames.truncate(stack.frames.len() - skipped);
        *weights.entry((stack.thread, stack.frames)).or_default() += stack.weight;
    }
    weights
}

#[test]
fn folded_stacks_match_simpleperfs() {
    let Some(recordings) = Recordings::find() else {
        return;
    };
    let export = "export --format folded --threads tid --jit --no-show-ip";
    let ours = recordings.output("perf_with_jit_symbol", export);
    let theirs = recordings.expected("perf_with_jit_symbol.folded");
    // simpleperf's script leaves out the function that each sample hit.
    assert_eq!(weights(&ours, 1), weights(&theirs, 0));
}

#[test]
fn only_the_report_shows_the_interpreter_unasked() {
    let Some(recordings) = Recordings::find() else {
        return;
    };
    for (arguments, is_shown) in [
        ("report --children", true),
        ("report --children --hide-art-frames", false),
        ("flamegraph -o -", false),
        ("flamegraph -o - --show-art-frames", true),
        ("export --format script", false),
        ("export --format script --show-art-frames", true),
    ] {
        let text = recordings.output("perf_display_bitmaps", arguments);
        assert_eq!(text.contains("ExecuteMterpImpl"), is_shown, "{arguments}");
        assert!(text.contains("android.os.Looper.loop"), "{arguments}");
    }
}

#[test]
fn a_mapping_file_restores_names() {
    let Some(recordings) = Recordings::find() else {
        return;
    };
    let name = "perf_need_proguard_mapping";
    let originals = [
        "androidx.fragment.app.FragmentActivity.startActivityForResult",
        "com.example.android.displayingbitmaps.ui.ImageGridFragment.onItemClick",
    ];
    let obfuscated = recordings.output(name, "export --format folded");
    let mut command = recordings.command(name, "export --format folded");
    command.arg("--proguard-mapping-file");
    let restored = run(command.arg(recordings.folder.join("proguard_mapping.txt")));
    for original in originals {
        assert!(restored.contains(original) && !obfuscated.contains(original));
    }
}
