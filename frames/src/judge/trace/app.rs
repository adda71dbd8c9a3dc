//! One process of a trace, with the frames of the source that tells most about it.

use super::process::Process;
use super::{frame_timeline, game, views};
use crate::cadence::refresh_period;
use crate::capture::Capture;
use crate::timeline::{Frame, Source};
use crate::units::SIXTY_HZ;

/// Fewer frames of another kind are a splash screen's, or the edge of a capture.
pub const WORTH_TELLING: usize = 30;

pub struct App<'a> {
    pub pid: u32,
    /// Empty if the trace does not tell.
    pub name: &'a str,
    pub source: Source,
    /// In order.
    pub frames: Vec<Frame>,
    /// What to tell if these become the frames of the run.
    pub warnings: Vec<String>,
}

pub const ASSUMED_RATE: &str =
    "the frames do not show the display's rate; 60 Hz is assumed, and --fps sets another";

impl<'a> App<'a> {
    pub fn judge(process: &Process<'a>, capture: &'a Capture, forced: Option<u64>) -> Self {
        let stated = Some(capture.refresh_period).filter(|&it| it != 0);
        let ticks = process.callbacks.all().iter().map(|it| it.start);
        let period = forced
            .or(stated)
            .or_else(|| refresh_period(ticks.collect()));
        let budget = period.unwrap_or(SIXTY_HZ);

        let drawings = views::drawings(process);
        let sliced = views::judge(process, &drawings, budget);
        let tracked = frame_timeline::judge(process, &drawings, budget, forced);
        // FrameTimeline lacks the buffers that an app queues itself, also from a `doFrame`.
        let of_views = match !tracked.is_empty() && 2 * tracked.len() >= sliced.len() {
            true => (Source::FrameTimeline, tracked),
            false => (Source::Atrace, sliced),
        };
        let of_game = (Source::QueueBuffer, game::judge(process, capture, forced));
        let ((source, frames), (other, uncounted)) = match is_game(&of_game.1, &of_views.1) {
            true => (of_game, of_views),
            false => (of_views, of_game),
        };

        let mut warnings = Vec::new();
        if source == Source::Atrace && period.is_none() && !frames.is_empty() {
            warnings.push(ASSUMED_RATE.to_owned());
        }
        if uncounted.len() >= WORTH_TELLING {
            warnings.push(format!(
                "the app has {} more frames from {}, which are of another kind and not counted",
                uncounted.len(),
                other.name()
            ));
        }
        Self {
            pid: process.pid,
            name: process.name(capture),
            source,
            frames,
            warnings,
        }
    }
}

/// A game's window draws some frames of its own: a splash screen before it, or an overlay.
fn is_game(presented: &[Frame], of_views: &[Frame]) -> bool {
    let Some(first) = presented.first() else {
        return false;
    };
    let splash = match presented.len() >= WORTH_TELLING {
        true => of_views.partition_point(|it| it.start < first.start),
        false => 0,
    };
    presented.len() > 2 * (of_views.len() - splash)
}
