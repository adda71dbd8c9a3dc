//! What made a frame late.

use frameperf_profile::{Function, Id, Profile};
use frameperf_symbols::printable;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Cause {
    /// Its thread ran for too long. `None` if the evidence names no function.
    Busy(Option<Id<Function>>),
    Blocked {
        /// Such as `in Loader::wait`, or `on a Binder call`.
        wait: Option<String>,
        /// The app's function that began the wait.
        caller: Option<Id<Function>>,
        awaited: Option<Awaited>,
    },
    /// Its thread wanted a CPU. No function is to blame for that.
    Starved {
        rival: Option<String>,
    },
    /// It waited for the GPU or the display.
    Display,
    Unknown {
        has_lost_samples: bool,
    },
}

/// The thread that a wait was for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Awaited {
    pub thread: String,
    pub work: Option<Id<Function>>,
    /// Whether only its timing, and no wake-up or lock, ties it to the wait.
    pub is_inferred: bool,
}

impl Cause {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Busy(_) => "busy",
            Self::Blocked { .. } => "blocked",
            Self::Starved { .. } => "starved",
            Self::Display => "display",
            Self::Unknown { .. } => "unknown",
        }
    }

    /// The code to change: the work that was done or awaited, or else the caller of a wait.
    pub fn function(&self) -> Option<Id<Function>> {
        match self {
            Self::Busy(function) => *function,
            Self::Blocked {
                caller, awaited, ..
            } => awaited.as_ref().and_then(|it| it.work).or(*caller),
            _ => None,
        }
    }

    /// Such as `busy in decode_texture`. It is safe to print.
    pub fn text(&self, profile: &Profile) -> String {
        let busy = |function| format!("busy in {}", profile.functions[function].name());
        let text = match self {
            Self::Busy(Some(function)) => busy(*function),
            Self::Busy(None) => "busy, but no function stands out".to_owned(),
            Self::Blocked {
                wait: None,
                awaited: None,
                ..
            } => "blocked at a place that was not seen".to_owned(),
            Self::Blocked { wait, awaited, .. } => {
                let mut parts = vec![
                    wait.as_ref()
                        .map_or("blocked".to_owned(), |it| format!("blocked {it}")),
                ];
                if let Some(Awaited {
                    thread,
                    work,
                    is_inferred,
                }) = awaited
                {
                    let doubt = if *is_inferred {
                        " (inferred from timing)"
                    } else {
                        ""
                    };
                    parts.push(format!("waiting for {thread}{doubt}"));
                    parts.extend(work.map(busy));
                }
                parts.join(", ")
            }
            Self::Starved { rival: Some(rival) } => format!("starved of a CPU by {rival}"),
            Self::Starved { rival: None } => "starved of a CPU".to_owned(),
            Self::Display => "waiting for the GPU or the display".to_owned(),
            Self::Unknown {
                has_lost_samples: true,
            } => "not explained, since samples were lost".to_owned(),
            Self::Unknown {
                has_lost_samples: false,
            } => "not explained".to_owned(),
        };
        printable(text.as_bytes()).into_owned()
    }
}
