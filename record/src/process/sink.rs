//! The way into the file: records wait a moment, pass `--keep`, and are counted.

use std::io;

use frameperf_frames::Capture;
use frameperf_perfdata::{Record, RecordStats, Stamp, Writer};

use super::delay::{Delay, Held};
use super::flight::FlightRecorder;
use super::tally::Tally;

pub struct Sink {
    pub writer: Writer,
    pub delay: Delay,
    pub tally: Tally,
    /// The time of the newest record.
    pub now: u64,
    flight: Option<FlightRecorder>,
    /// The counts as the file last got them.
    stored: RecordStats,
}

impl Sink {
    pub fn new(writer: Writer, keeps_only_jank: bool) -> Sink {
        Sink {
            writer,
            delay: Delay::default(),
            tally: Tally::default(),
            now: 0,
            flight: keeps_only_jank.then(FlightRecorder::new),
            stored: RecordStats::default(),
        }
    }

    /// For a record of our own making.
    pub fn stamp(&self, pid: u32, tid: u32) -> Stamp {
        Stamp {
            pid,
            tid,
            time: self.now,
            ..Stamp::default()
        }
    }

    pub fn hold_lost(&mut self, count: u64) {
        if count > 0 {
            let stamp = self.stamp(u32::MAX, u32::MAX);
            self.delay.push(Held::side(Record::Lost { stamp, count }));
        }
    }

    /// Takes a record that has left the delay.
    pub fn write(&mut self, held: Held) -> io::Result<()> {
        match &mut self.flight {
            Some(flight) => flight.push(held, &mut self.writer, &mut self.tally),
            None => held.write(1, &mut self.writer, &mut self.tally),
        }
    }

    /// Stores the frames and sections that came since the last call: all that ended by `now`.
    pub fn store_frames(&mut self, mut capture: Capture, now: u64) -> io::Result<()> {
        // A reader takes a part that only completes open frames for a repeat, with no new losses.
        let losses = Capture {
            overflowed_markers: std::mem::take(&mut capture.overflowed_markers),
            unbalanced_sections: std::mem::take(&mut capture.unbalanced_sections),
            ..Capture::default()
        };
        if losses != Capture::default() {
            (self.writer).add_attachment(frameperf_frames::ATTACHMENT, &losses.encode())?;
        }
        let mut bytes = capture.encode();
        if !bytes.is_empty() {
            // Frames would be a quarter of a selection's size.
            if self.flight.is_some() {
                bytes = Capture::pack(&bytes);
            }
            (self.writer).add_attachment(frameperf_frames::ATTACHMENT, &bytes)?;
        }
        let Some(flight) = &mut self.flight else {
            return Ok(());
        };
        flight.add_frames(capture.marked_frames);
        flight.advance(now, &mut self.writer, &mut self.tally)
    }

    /// Makes all that was written survive the recorder's death.
    pub fn checkpoint(&mut self) -> io::Result<()> {
        if self.stored != self.tally.stats {
            self.store_counts()?;
        }
        self.writer.checkpoint()
    }

    /// Writes what `--keep` still holds, and the final counts.
    pub fn flush(&mut self) -> io::Result<()> {
        if let Some(flight) = &mut self.flight {
            flight.finish(&mut self.writer, &mut self.tally)?;
        }
        self.store_counts()
    }

    fn store_counts(&mut self) -> io::Result<()> {
        self.stored = self.tally.stats;
        for (key, count) in [
            ("unnamed_java_samples", self.tally.unnamed_java),
            ("sparse_samples", self.tally.sparse),
            ("left_out_samples", self.tally.left_out),
            ("lost_state_samples", self.tally.lost_state_samples),
        ] {
            if count > 0 {
                self.writer.set_meta(key, &count.to_string())?;
            }
        }
        self.writer.set_stats(&self.tally.stats)
    }
}
