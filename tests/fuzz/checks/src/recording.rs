//! A perf.data file, a method trace or a Perfetto trace, from its bytes to the views.

use std::io;

use frameperf_analysis::aggregate::Direction;
use frameperf_analysis::{FrameChoice, OffCpuMode, Quality, Selected, Selection, Weighing};
use frameperf_perfdata::Recording;
use frameperf_profile::{Profile, StackForm};
use frameperf_views::styled::TextOut;
use frameperf_views::{flamegraph, folded, report, script};

use crate::scratch::Scratch;

/// Returns the number of samples.
pub fn perf_data(input: &[u8]) -> usize {
    let scratch = Scratch::new();
    let path = scratch.file("perf.data", input);
    if let Ok(recording) = Recording::open(&path) {
        recording.inspect(|_| io::Result::Ok(())).unwrap();
    }

    // The size picks the options, so that an input stays a plain file that frameperf can open.
    let choice = input.len() / 8;
    let modes = [
        OffCpuMode::Mixed,
        OffCpuMode::OnCpu,
        OffCpuMode::Separate,
        OffCpuMode::UntilNextSample,
    ];
    let Ok(profile) = frameperf_import::load(&path, &scratch.load_options()) else {
        return 0;
    };
    check_tables(&profile);
    let selection = Selection {
        frames: Some(FrameChoice::Janky).filter(|_| choice & 8 != 0),
        weighing: Weighing {
            off_cpu: (profile.waits.event.as_ref())
                .filter(|_| choice & 16 == 0)
                .map(|_| modes[choice % 4]),
            stacks: if choice & 4 != 0 {
                StackForm::default()
            } else {
                StackForm::AS_RECORDED
            },
            usual_off_cpu: OffCpuMode::LateFrames,
            keeps_idle_waits: true,
            added_counters: true,
        },
        ..Selection::default()
    };
    let selected = Selected::new(&profile, &selection).unwrap_or_else(|_| Selected::all(&profile));
    judge(&selected);
    draw(&selected, choice, &mut io::sink()).unwrap();
    profile.samples.len()
}

/// Returns the number of samples, frames and sections.
pub fn perfetto(input: &[u8]) -> usize {
    let Ok(trace) = frameperf_frames::perfetto::read(input) else {
        return 0;
    };
    crate::frames::judge(&trace.capture);
    let (scratch, rules) = (Scratch::new(), frameperf_frames::Rules::default());
    let (path, options) = (scratch.file("trace", b""), scratch.load_options());
    let Ok(profile) = frameperf_import::from_dumps(vec![trace], &path, &options, &rules) else {
        return 0;
    };
    check_tables(&profile);
    let selected = Selected::all(&profile);
    judge(&selected);
    draw(&selected, input.len() / 8, &mut io::sink()).unwrap();
    profile.samples.len() + profile.timeline.frames.len() + profile.timeline.sections.len()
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
    assert!(quality.flaws.cut_stacks + quality.flaws.joined_stacks <= quality.samples);
    quality.warnings();
    for late in &selected.findings().late_frames {
        assert_eq!(
            late.cause.function,
            late.culprits.first().map(|it| it.function)
        );
        let text = late.cause.text(selected.profile);
        assert!(!text.contains(char::is_control), "{text:?}");
        late.verdict.iter().for_each(|it| _ = it.lines("a frame"));
    }
}

/// One view for each input, which leaves most of the time to the parsers.
fn draw(selected: &Selected, choice: usize, out: &mut dyn TextOut) -> io::Result<()> {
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
