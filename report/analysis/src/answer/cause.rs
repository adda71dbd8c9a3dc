//! What made a frame late.

use frameperf_profile::{Function, Id, Profile, SourceLine};
use frameperf_symbols::printable;

use super::names::short_name;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cause {
    /// What took the time, on the frame's own thread or on the awaited one.
    pub activity: Activity,
    /// The code to change.
    pub function: Option<Id<Function>>,
    /// That of the function, or of the wait where none is to blame.
    pub site: Option<Site>,
    /// Where no samples can name a function: the innermost section that took the time.
    pub section: Option<String>,
    pub awaited: Option<Awaited>,
}

/// Where in the app's code most of the time went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: Id<Function>,
    /// The nearest function with a name that led to it: one of the app's, unless this one is stripped.
    pub caller: Option<Id<Function>>,
    pub line: Option<SourceLine>,
    /// A function that is not the app's is placed by the line that called it.
    pub is_line_the_callers: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Activity {
    Busy,
    /// In ART's garbage collector. The site is where the app set it off.
    Collecting,
    Asleep,
    InputOutput,
    Blocked {
        /// From a trace, such as `a Binder call`.
        on: Option<String>,
    },
    /// A wait or a spin that ordinary frames have too took longer, and nothing shows why.
    Overslept,
    /// The thread wanted a CPU. No function is to blame for that.
    Starved {
        rival: Option<String>,
    },
    Gpu,
    Display,
    /// The app met its deadline, and the frame still missed its turn on the screen.
    Compositor,
    Unknown(Lack),
}

/// What the evidence lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lack {
    LostSamples,
    /// The thread was on a CPU all the same.
    Samples,
    States,
}

/// The thread that a frame's own was waiting for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Awaited {
    pub thread: String,
    pub waiter: String,
    /// The app's function in which the waiter was.
    pub place: Option<Id<Function>>,
    /// Or its innermost section.
    pub section: Option<String>,
    /// From a trace, such as `a monitor that Disk holds`.
    pub on: Option<String>,
    pub is_spin: bool,
    /// Whether only its timing, and no wake-up or lock, ties it to the wait.
    pub is_inferred: bool,
}

/// The parts of late time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Busy,
    Blocked,
    Starved,
    Gpu,
    Display,
    Unknown,
}

impl Part {
    pub const ALL: [Self; 6] = [
        Self::Busy,
        Self::Blocked,
        Self::Starved,
        Self::Gpu,
        Self::Display,
        Self::Unknown,
    ];

    pub fn name(self) -> &'static str {
        ["busy", "blocked", "starved", "gpu", "display", "unknown"][self as usize]
    }
}

impl Cause {
    pub(crate) fn of(activity: Activity) -> Self {
        Self {
            activity,
            function: None,
            site: None,
            section: None,
            awaited: None,
        }
    }

    pub fn part(&self) -> Part {
        match self.activity {
            Activity::Busy | Activity::Collecting if self.awaited.is_none() => Part::Busy,
            Activity::Starved { .. } => Part::Starved,
            Activity::Gpu => Part::Gpu,
            Activity::Display | Activity::Compositor => Part::Display,
            Activity::Unknown(_) if self.awaited.is_none() => Part::Unknown,
            _ => Part::Blocked,
        }
    }

    pub fn name(&self) -> &'static str {
        self.part().name()
    }

    /// Such as `waiting for Worker *, busy in decode_texture`. It is safe to print.
    pub fn text(&self, profile: &Profile) -> String {
        let name = |function| short_name(profile.functions[function].name());
        let place = match (self.function, self.site.map(|it| it.function)) {
            (Some(function), _) => format!("in {}", name(function)),
            (None, Some(function)) => format!("under {}", name(function)),
            (None, None) => match &self.section {
                Some(section) => format!("in section {section}"),
                None => "at a place that was not seen".to_owned(),
            },
        };
        let activity = match &self.activity {
            Activity::Busy if self.function.is_some() || self.section.is_some() => {
                format!("busy {place}")
            }
            Activity::Busy => "busy, but no function stands out".to_owned(),
            Activity::Collecting if self.site.is_some() => format!("collecting garbage, {place}"),
            Activity::Collecting => "collecting garbage".to_owned(),
            Activity::Asleep => format!("asleep {place}"),
            Activity::InputOutput => format!("waiting for I/O {place}"),
            Activity::Blocked { on: None } => format!("blocked {place}"),
            Activity::Blocked { on: Some(on) } if self.site.is_none() => format!("blocked on {on}"),
            Activity::Blocked { on: Some(on) } => format!("blocked on {on}, {place}"),
            Activity::Overslept => format!("waited longer than usual {place}"),
            Activity::Starved { rival: Some(rival) } => format!("starved of a CPU by {rival}"),
            Activity::Starved { rival: None } => "starved of a CPU".to_owned(),
            Activity::Gpu => "waiting for the GPU".to_owned(),
            Activity::Display => "waiting for the display, or for the GPU behind it".to_owned(),
            Activity::Compositor => {
                "shown late by SurfaceFlinger or the display, and not by the app".to_owned()
            }
            Activity::Unknown(Lack::LostSamples) => {
                "not explained, since samples were lost".to_owned()
            }
            Activity::Unknown(Lack::Samples) => {
                "not explained: no samples on a CPU, as in the kernel; root sees more".to_owned()
            }
            Activity::Unknown(Lack::States) if self.section.is_some() => {
                format!("running or waiting {place}")
            }
            Activity::Unknown(Lack::States) => "not explained".to_owned(),
        };
        let text = match &self.awaited {
            Some(awaited) if awaited.is_inferred => {
                format!("waiting for {} (inferred), {activity}", awaited.thread)
            }
            Some(awaited) => format!("waiting for {}, {activity}", awaited.thread),
            None => activity,
        };
        printable(text.as_bytes()).into_owned()
    }
}
