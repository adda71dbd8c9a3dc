//! The colours of a flame graph, and the spelling of its numbers.

use frameperf_profile::{Event, Origin, Profile};

use super::colour::Colour;
use super::flames::{Flame, Flames, Subject};

/// Light enough for black text, and far enough apart in hue or lightness for colour-blind readers.
const ORIGINS: [(Origin, &str, Colour); 5] = [
    (Origin::App, "App", Colour(250, 190, 88)),
    (Origin::Jit, "JIT", Colour(112, 204, 160)),
    (Origin::System, "System", Colour(150, 196, 240)),
    (Origin::Kernel, "Kernel", Colour(228, 136, 150)),
    (Origin::Unknown, "Unmapped", Colour(184, 184, 184)),
];
const NOT_CODE: Colour = Colour(220, 223, 228);

pub const JANKY: Colour = Colour(222, 62, 44);
const NO_EXCESS: Colour = Colour(226, 229, 234);
/// Colours by the share of a flame's time that is jank excess. A culprit is thus darker than its
/// callers, which have the same excess among much other work.
const HEAT: [(f64, &str, Colour); 4] = [
    (
        0.0,
        "Excess in janky frames: under 25% of its time",
        Colour(253, 232, 205),
    ),
    (0.25, "25\u{2013}50%", Colour(253, 198, 144)),
    (0.5, "50\u{2013}75%", Colour(251, 152, 102)),
    (0.75, "75% or more", Colour(244, 100, 76)),
];

/// The colour for the part of a node's time that is excess, if that is significant.
pub fn heat(part: Option<f64>) -> Colour {
    let step = part.and_then(|part| HEAT.iter().rfind(|step| part >= step.0));
    step.map_or(NO_EXCESS, |step| step.2)
}

pub fn heat_legend() -> Vec<(String, Colour)> {
    let steps = HEAT.map(|(_, name, colour)| (name.to_owned(), colour));
    let neutral = ("No significant excess".to_owned(), NO_EXCESS);
    [neutral].into_iter().chain(steps).collect()
}

fn origin(profile: &Profile, flame: &Flame) -> Option<Origin> {
    let Subject::Function(function) = flame.subject else {
        return None;
    };
    Some(profile.origin_of(&profile.functions[function]))
}

/// The colour of the flame's origin, in a shade that its name picks so that neighbours differ.
pub fn colour(profile: &Profile, flame: &Flame) -> Colour {
    let origin = origin(profile, flame);
    let Some(&(_, _, base)) = ORIGINS.iter().find(|entry| Some(entry.0) == origin) else {
        return NOT_CODE;
    };
    let mix = |hash: u32, byte: u8| hash.wrapping_mul(31).wrapping_add(byte.into());
    let shade = (flame.name.bytes().fold(0, mix) % 29) as i8 - 14;
    let shaded = |channel: u8| channel.saturating_add_signed(shade);
    Colour(shaded(base.0), shaded(base.1), shaded(base.2))
}

/// The origins that the picture shows.
pub fn legend(profile: &Profile, flames: &Flames) -> Vec<(String, Colour)> {
    let is_shown = |wanted| (flames.all.iter()).any(|flame| origin(profile, flame) == Some(wanted));
    ORIGINS
        .into_iter()
        .filter(|&(origin, ..)| is_shown(origin))
        .map(|(_, name, colour)| (name.to_owned(), colour))
        .collect()
}

/// A time if the event counts time, else a count of the event.
pub fn amount(events: u64, event: &Event) -> String {
    if !event.counts_time {
        return format!("{} {}", grouped(events), event.name);
    }
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "\u{b5}s")];
    match units.iter().find(|(size, _)| events as f64 >= *size) {
        Some((size, unit)) => format!("{:.2} {unit}", events as f64 / size),
        None => format!("{events} ns"),
    }
}

pub fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number))
}

/// With a comma between the thousands.
fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}
