//! What the command says on standard error: one line each, with no control codes.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use clap::builder::styling::{AnsiColor, Style};
use frameperf_analysis::{Quality, Selected};
use frameperf_device::Voice;

use crate::progress;

pub const VOICE: Voice = Voice { note, warning };

static IS_HUSHED: AtomicBool = AtomicBool::new(false);

/// From now on only errors are told.
pub fn hush() {
    IS_HUSHED.store(true, Ordering::Relaxed);
}

pub fn error(text: impl Display) {
    print("error: ", AnsiColor::Red.on_default().bold(), text);
}

pub fn warning(text: impl Display) {
    if !IS_HUSHED.load(Ordering::Relaxed) {
        print("warning: ", AnsiColor::Yellow.on_default().bold(), text);
    }
}

pub fn note(text: impl Display) {
    if !IS_HUSHED.load(Ordering::Relaxed) {
        print("", Style::new(), text);
    }
}

/// Says how far the numbers can be trusted. Every command that reads a recording calls this.
pub fn print_quality(selected: &Selected) {
    let quality = Quality::of(selected);
    tell_quality(selected, &quality, &quality.warnings());
}

/// The same above findings, which most missing symbols have no bearing on.
pub fn print_quality_of_findings(selected: &Selected) {
    let quality = Quality::of(selected);
    tell_quality(
        selected,
        &quality,
        &quality.warnings_on(selected.findings()),
    );
}

fn tell_quality(selected: &Selected, quality: &Quality, warnings: &[String]) {
    selected.profile.notes.iter().for_each(note);
    warnings.iter().for_each(warning);
    if selected.is_empty() {
        warning(quality.summary());
    } else {
        note(quality.summary());
    }
}

/// Says how a selected stretch could get a verdict, if the recording has no thread states.
pub fn hint_at_verdicts(selected: &Selected) {
    if selected.selection().is_a_stretch() && selected.profile.states().is_none() {
        note(frameperf_analysis::NO_STATES_HINT);
    }
}

fn print(label: &str, style: Style, text: impl Display) {
    let is_terminal = std::io::stderr().is_terminal();
    let style = if is_terminal { style } else { Style::new() };
    let mut line = format!("frameperf: {style}{label}{style:#}");
    for character in text.to_string().chars() {
        if frameperf_symbols::is_unprintable(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line.push('\n');
    // anstream drops the colour under NO_COLOR. With standard error closed, nobody is left to tell.
    let _ = progress::aside(|| anstream::stderr().write_all(line.as_bytes()));
}
