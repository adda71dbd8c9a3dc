//! What `frameperf app` prints of each recording.

use std::path::{Path, PathBuf};

use anyhow::Result;
use frameperf_analysis::{Selected, Selection};
use frameperf_frames::Rules;
use frameperf_frames::STARTUP_SECTION;
use frameperf_import::LoadOptions;
use frameperf_perfdata::Recording;
use frameperf_symbols::SearchOptions;
use frameperf_views::frames::write_findings;

use super::take::Take;
use crate::commands::hottest;
use crate::{input, messages, output};

/// Prints the findings, the hottest functions, and what to run next.
pub fn print(take: &Take, library_folders: &[PathBuf], expects_frames: bool) -> Result<()> {
    let options = LoadOptions {
        search: SearchOptions {
            symdirs: library_folders.to_vec(),
            ..SearchOptions::default()
        },
        ..input::with_lines(true)
    };
    let profile = input::load(&[take.path], &options, &[], &Rules::default())?;
    let selected = Selected::new(
        &profile,
        &Selection {
            sections: Vec::from_iter(take.has_startup.then(|| STARTUP_SECTION.to_owned())),
            ..Selection::default()
        },
    )?;
    if profile.timeline.frames.is_empty() || take.has_startup {
        hottest::print(&selected)?;
    } else {
        output::write(None, |out| write_findings(out, &selected))?;
        hottest::write_table(&selected)?;
        messages::print_quality_of_findings(&selected);
    }

    let recording = Recording::open(take.path)?;
    if let Some(count) = recording
        .meta()
        .get("unnamed_java_samples")
        .filter(|it| *it != "0")
    {
        messages::warning(format_args!(
            "{count} samples have Java or Kotlin frames that could not be named; try \
                 --recorder simpleperf"
        ));
    }
    let input = input_flag(take.path);
    let has_frames = !profile.timeline.frames.is_empty();
    if !has_frames && expects_frames && !take.has_startup {
        messages::note("no frames were seen; if the app should draw, keep it on the screen");
    }
    let table = match (take.has_startup, has_frames) {
        (true, _) => "report -g --section startup",
        (false, true) => "frames",
        (false, false) => "report -g",
    };
    messages::note(format_args!(
        "wrote {}; next, run `frameperf flamegraph{input}` or `frameperf {table}{input}`",
        take.path.display()
    ));
    Ok(())
}

fn input_flag(path: &Path) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || "_-./:".contains(it);
    match path.display().to_string() {
        name if name == "perf.data" => String::new(),
        name if name.chars().all(is_plain) => format!(" -i {name}"),
        name if cfg!(windows) => format!(" -i \"{name}\""),
        name => format!(" -i '{}'", name.replace('\'', r"'\''")),
    }
}
