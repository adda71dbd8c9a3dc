//! A perf.data file, from its bytes to the views.

use std::io::{self, Write};

use frameperf_frames::Rules;
use frameperf_perfdata::Recording;
use frameperf_report::views::aggregate::Direction;
use frameperf_report::views::{flamegraph, folded, report, script};
use frameperf_report::{
    FrameChoice, Jank, LoadOptions, OffCpuMode, Profile, Quality, Selected, Selection, Verdicts,
};

use crate::scratch::Scratch;

/// Returns the number of samples.
pub fn perf_data(input: &[u8]) -> usize {
    let scratch = Scratch::new();
    let path = scratch.file("perf.data", input);
    let Ok(recording) = Recording::open(&path) else {
        return 0;
    };
    recording.inspect(|_| io::Result::Ok(())).unwrap();

    // The size picks the options, so that an input stays a plain file that frameperf can open.
    let choice = input.len() / 8;
    let modes = [
        OffCpuMode::Mixed,
        OffCpuMode::OnCpu,
        OffCpuMode::Separate,
        OffCpuMode::UntilNextSample,
    ];
    let options = LoadOptions {
        off_cpu: modes[choice % 4],
        hide_art_frames: choice & 4 != 0,
        merge_jit_frames: choice & 4 != 0,
        added_counters: true,
        ..scratch.load_options()
    };
    let Ok(mut profile) = frameperf_report::load(&path, &options) else {
        return 0;
    };
    profile.join_frames(&[], &Rules::default()).unwrap();
    check_tables(&profile);
    let janky = Selection {
        frames: Some(FrameChoice::Janky),
        ..Selection::default()
    };
    let selected = profile.select(&janky).ok().filter(|_| choice & 8 != 0);
    let selected = selected.unwrap_or_else(|| Selected::all(&profile));
    judge(&selected);
    draw(&selected, choice, &mut io::sink()).unwrap();
    profile.samples.len()
}

/// The views index these tables unchecked, and print the names as they are.
fn check_tables(profile: &Profile) {
    for (id, stack) in profile.stacks.iter() {
        assert!(stack.parent.is_none_or(|it| it.index() < id.index()));
        let name = profile.function_at(stack.location).name();
        assert!(!name.contains(char::is_control), "{name:?}");
    }
    for sample in profile.samples.iter() {
        assert!(sample.stack.index() < profile.stacks.len());
        assert!(sample.event.index() < profile.events.len());
        let name = &profile.threads[sample.thread].name;
        assert!(!name.contains(char::is_control), "{name:?}");
    }
}

fn judge(selected: &Selected) {
    let quality = Quality::of(selected);
    assert!(quality.cut_stacks + quality.joined_stacks <= quality.samples);
    quality.warnings();
    if let Some(jank) = Jank::of(selected) {
        jank.culprits();
        (jank.janky_frames().take(2)).for_each(|frame| _ = jank.culprits_of(frame));
    }
    if let Some(verdicts) = Verdicts::of(selected) {
        for frame in verdicts.frames(FrameChoice::Janky) {
            verdicts.of_frame(frame).lines("a frame");
        }
        verdicts.of_selection();
        verdicts.of_stuck_sections();
        verdicts.missing();
    }
}

/// One view for each input, which leaves most of the time to the parsers.
fn draw(selected: &Selected, choice: usize, out: &mut dyn Write) -> io::Result<()> {
    let table = |call_graph| report::Options {
        call_graph,
        confidence: true,
        ..report::Options::default()
    };
    match choice % 5 {
        0 => report::write(selected, &table(Some(Direction::Callees)), out),
        1 => report::write(selected, &table(Some(Direction::Callers)), out),
        2 => flamegraph::write(selected, &flamegraph::Options::default(), out),
        3 => folded::write(selected, &folded::Options::default(), out),
        _ => script::write(selected, out),
    }
}
