//! SurfaceFlinger's FrameTimeline: joins each frame's start to its end and to what was expected.

use prost::Message;
use rustc_hash::FxHashMap;

use super::clocks::{Converter, Stamp};
use super::wire::Malformed;
use crate::parse::events::text;
use crate::traced::TimelineFrame;

const PREDICTION_EXPIRED: u32 = 2;

#[derive(Message)]
struct Event {
    #[prost(message, optional, tag = "1")]
    expected_display: Option<Display>,
    #[prost(message, optional, tag = "2")]
    actual_display: Option<Display>,
    #[prost(message, optional, tag = "3")]
    expected_surface: Option<Surface>,
    #[prost(message, optional, tag = "4")]
    actual_surface: Option<Surface>,
    #[prost(message, optional, tag = "5")]
    end: Option<End>,
}

#[derive(Message)]
struct Display {
    #[prost(int64, tag = "1")]
    cookie: i64,
    #[prost(int64, tag = "2")]
    token: i64,
    #[prost(uint32, tag = "3")]
    pid: u32,
    #[prost(uint32, tag = "4")]
    present: u32,
    #[prost(bool, tag = "5")]
    finished_on_time: bool,
    #[prost(bool, tag = "6")]
    is_gpu_composed: bool,
    #[prost(uint32, tag = "7")]
    jank: u32,
    #[prost(uint32, tag = "8")]
    prediction: u32,
}

#[derive(Message)]
struct Surface {
    #[prost(int64, tag = "1")]
    cookie: i64,
    #[prost(int64, tag = "2")]
    token: i64,
    #[prost(int64, tag = "3")]
    display_token: i64,
    #[prost(uint32, tag = "4")]
    pid: u32,
    #[prost(bytes = "vec", tag = "5")]
    layer: Vec<u8>,
    #[prost(uint32, tag = "6")]
    present: u32,
    #[prost(bool, tag = "7")]
    finished_on_time: bool,
    #[prost(bool, tag = "8")]
    is_gpu_composed: bool,
    #[prost(uint32, tag = "9")]
    jank: u32,
    #[prost(uint32, tag = "10")]
    prediction: u32,
}

#[derive(Message)]
struct End {
    #[prost(int64, tag = "1")]
    cookie: i64,
}

impl From<Display> for Surface {
    fn from(display: Display) -> Self {
        Surface {
            cookie: display.cookie,
            token: display.token,
            pid: display.pid,
            present: display.present,
            finished_on_time: display.finished_on_time,
            is_gpu_composed: display.is_gpu_composed,
            jank: display.jank,
            prediction: display.prediction,
            ..Surface::default()
        }
    }
}

/// Whether a frame is the display's, its pid and its token. All layers of it share one prediction.
type Key = (bool, u32, i64);

struct Actual {
    frame: Surface,
    key: Key,
    /// Places in [`FrameTimeline::spans`].
    span: usize,
    expected: Option<usize>,
}

#[derive(Default)]
pub struct FrameTimeline {
    /// The start and the end of each frame, expected or actual.
    spans: Vec<(Stamp, Option<Stamp>)>,
    /// Places in `spans`: by cookie, and by key.
    open: FxHashMap<i64, usize>,
    expected: FxHashMap<Key, usize>,
    actual: Vec<Actual>,
}

impl FrameTimeline {
    pub fn read(&mut self, stamp: Stamp, message: &[u8]) -> Result<(), Malformed> {
        let event = Event::decode(message)?;
        if let Some(span) = event.end.and_then(|end| self.open.remove(&end.cookie)) {
            self.spans[span].1 = Some(stamp);
        }
        let is_actual = event.actual_display.is_some() || event.actual_surface.is_some();
        let display = event.actual_display.or(event.expected_display);
        let is_display = display.is_some();
        let surface = event.actual_surface.or(event.expected_surface);
        let Some(frame) = display.map(Surface::from).or(surface) else {
            return Ok(());
        };
        let (key, span) = ((is_display, frame.pid, frame.token), self.spans.len());
        self.spans.push((stamp, None));
        self.open.insert(frame.cookie, span);
        if is_actual {
            self.actual.push(Actual {
                frame,
                key,
                span,
                expected: self.expected.get(&key).copied(),
            });
        } else {
            self.expected.insert(key, span);
        }
        Ok(())
    }

    pub fn finish(self, clocks: &Converter) -> Vec<TimelineFrame> {
        let bounds = |span: usize| {
            let (start, end) = self.spans[span];
            let start = clocks.monotonic(start);
            (start, end.map_or(0, |it| clocks.monotonic(it).max(start)))
        };
        let join = |actual: &Actual| {
            let frame = &actual.frame;
            let (start, end) = bounds(actual.span);
            let (expected_start, expected_end) = (actual.expected)
                .or_else(|| self.expected.get(&actual.key).copied())
                .filter(|_| frame.prediction != PREDICTION_EXPIRED)
                .map(bounds)
                .filter(|&(_, end)| end != 0)
                .unwrap_or_default();
            TimelineFrame {
                pid: frame.pid,
                token: frame.token.try_into().unwrap_or(0),
                display_token: frame.display_token.try_into().unwrap_or(0),
                is_display: actual.key.0,
                layer: text(&frame.layer).into(),
                start,
                end,
                expected_start,
                expected_end,
                jank: frame.jank,
                present: frame.present,
                finished_on_time: frame.finished_on_time,
                is_gpu_composed: frame.is_gpu_composed,
            }
        };
        self.actual.iter().map(join).collect()
    }
}
