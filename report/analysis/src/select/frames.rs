//! Selecting by frame.

use std::str::FromStr;

use frameperf_frames::Frame;
use frameperf_profile::Profile;

use crate::attribution::ThreadChoice;
use crate::error::Error;

const MOST_NAMES_LISTED: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameChoice {
    Janky,
    Smooth,
    Number(u32),
}

impl FrameChoice {
    pub fn keeps(self, frame: &Frame) -> bool {
        match self {
            Self::Janky => frame.is_janky && !frame.is_exempt,
            Self::Smooth => !frame.is_janky && !frame.is_exempt,
            Self::Number(number) => frame.number == number,
        }
    }

    pub(super) fn check(self, profile: &Profile) -> Result<(), Error> {
        let frames = &profile.timeline.frames;
        let last = frames.last().ok_or(Error::NoFrames("--frames"))?.number;
        match self {
            Self::Number(number) if !frames.iter().any(|it| self.keeps(it)) => {
                Err(Error::UnknownFrame { number, last })
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for FrameChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "janky" => Ok(Self::Janky),
            "smooth" => Ok(Self::Smooth),
            _ => text
                .parse()
                .map(Self::Number)
                .map_err(|_| "write janky, smooth or a frame's number"),
        }
    }
}

pub(super) fn check_threads(profile: &Profile, choices: &[ThreadChoice]) -> Result<(), Error> {
    if !choices.is_empty() && profile.timeline.frames.is_empty() {
        return Err(Error::NoFrames("--frame-thread"));
    }
    let threads = || profile.threads.iter().map(|(_, thread)| thread);
    match choices
        .iter()
        .find(|choice| !threads().any(|it| choice.matches(it)))
    {
        Some(choice) => Err(Error::UnknownThread {
            name: choice.to_string(),
            known: listed(threads().map(|it| it.name.as_str())),
        }),
        None => Ok(()),
    }
}

pub(super) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: std::collections::BTreeSet<&str> = names.collect();
    let shown: Vec<&str> = names.iter().copied().take(MOST_NAMES_LISTED).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
