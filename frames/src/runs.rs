//! A capture as one run among several: moved in time, appended, and taken out again.

use std::ops::Range;

use crate::capture::{Capture, FrameStats, Gap, Layer};
use crate::merge::row_key;

impl Capture {
    /// From the first thing that was observed to just after the last.
    pub fn span(&self) -> Option<Range<u64>> {
        let rows = self.rows.iter().map(|it| it.intended_vsync..it.completed);
        let marked = self.marked_frames.iter().map(|it| it.start..it.end);
        let slices = self.slices.iter().map(|it| it.start..it.end);
        let presents = self
            .layers
            .iter()
            .flat_map(|it| it.presents.iter().copied());
        let instants = presents.chain(self.sched.iter().map(|it| it.time));
        let all = rows
            .chain(marked)
            .chain(slices)
            .chain(
                self.timeline_frames
                    .iter()
                    .map(|it| it.start..it.end.max(it.start)),
            )
            .chain(instants.map(|it| it..it));
        let span = all.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
        Some(span.start..span.end.saturating_add(1))
    }

    /// Moves everything later. A time of 0 stands for none, and stays.
    pub fn shift(&mut self, by: u64) {
        // No `..` here, so that a new field cannot be forgotten.
        let Capture {
            rows,
            layers,
            slices,
            marked_frames,
            gaps,
            sched,
            timed_functions,
            left_out,
            timeline_frames,
            binder_calls,
            async_slices,
            tracks,
            uninterruptible_waits,
            polls,
            process_names: _,
            thread_pids: _,
            summaries: _,
            lost_frames: _,
            overflowed_markers: _,
            unbalanced_sections: _,
            warnings: _,
            refresh_period: _,
            thread_names: _,
            lost_rows: _,
            failures: _,
        } = self;
        let of_gap: fn(&mut Gap) -> [&mut u64; 2] = |it| [&mut it.start, &mut it.end];
        let of_layers = layers
            .iter_mut()
            .flat_map(|it| (it.presents.iter_mut()).chain(it.gaps.iter_mut().flat_map(of_gap)));
        // The identity of a row that could be read is its `SyncQueued`.
        let unended = left_out.iter_mut().filter(|it| it.start != 0);
        (rows.iter_mut().flat_map(instants))
            .chain(of_layers)
            .chain(gaps.iter_mut().chain(polls).flat_map(of_gap))
            .chain(
                (slices.iter_mut().chain(async_slices)).flat_map(|it| [&mut it.start, &mut it.end]),
            )
            .chain(
                marked_frames
                    .iter_mut()
                    .flat_map(|it| [&mut it.start, &mut it.end]),
            )
            .chain(timeline_frames.iter_mut().flat_map(|it| {
                [
                    &mut it.start,
                    &mut it.end,
                    &mut it.expected_start,
                    &mut it.expected_end,
                ]
            }))
            .chain(binder_calls.iter_mut().flat_map(|it| {
                [
                    &mut it.start,
                    &mut it.end,
                    &mut it.server_start,
                    &mut it.server_end,
                ]
            }))
            .chain(tracks.iter_mut().flat_map(|it| &mut it.times))
            .chain(uninterruptible_waits.iter_mut().map(|it| &mut it.start))
            .chain(sched.iter_mut().map(|it| &mut it.time))
            .chain(
                timed_functions
                    .iter_mut()
                    .flat_map(|it| [&mut it.since, &mut it.read_at]),
            )
            .chain(unended.flat_map(|it| [&mut it.start, &mut it.identity]))
            .filter(|time| **time != 0)
            .for_each(|time| *time = time.saturating_add(by));
    }

    /// Whether both read the same ring of rows or presents, which proves that they share a clock.
    pub fn shares_frames_with(&self, other: &Capture) -> bool {
        let has_row = |row| {
            self.rows
                .binary_search_by_key(&row_key(row), row_key)
                .is_ok()
        };
        let has_present = |time| {
            self.layers
                .iter()
                .any(|it| it.presents.binary_search(time).is_ok())
        };
        other.rows.iter().any(has_row)
            || other
                .layers
                .iter()
                .flat_map(|it| &it.presents)
                .any(has_present)
    }

    /// Adds another run's. What was drawn between the two is not lost: nobody was watching.
    pub fn append_run(&mut self, mut other: Capture) {
        if !self.shares_frames_with(&other) {
            // A layer of the same name has its own process and refresh period.
            for (layer, number) in other.layers.iter_mut().zip(self.layers.len()..) {
                if self.layers.iter().any(|it| it.name == layer.name) {
                    layer.name += &format!(" ({number})");
                }
            }
        }
        let periods = [self.refresh_period, other.refresh_period];
        self.absorb(other);
        if !periods.contains(&0) && periods[0].abs_diff(periods[1]) > periods[0] / 100 {
            self.refresh_period = 0;
        }
    }

    /// What began in `time`, with the whole capture's count of lost frames.
    pub(crate) fn during(&self, time: &Range<u64>) -> Capture {
        fn only<T: Clone>(all: &[T], is_kept: impl Fn(&T) -> bool) -> Vec<T> {
            all.iter().filter(|it| is_kept(it)).cloned().collect()
        }
        let is_inside = |gap: &Gap| time.contains(&gap.start) && gap.end < time.end;
        let layers = self.layers.iter().map(|layer| Layer {
            name: layer.name.clone(),
            presents: only(&layer.presents, |it| time.contains(it)),
            gaps: only(&layer.gaps, is_inside),
            ..*layer
        });
        Capture {
            rows: only(&self.rows, |it| time.contains(&it.intended_vsync)),
            layers: layers.collect(),
            slices: only(&self.slices, |it| time.contains(&it.start)),
            marked_frames: only(&self.marked_frames, |it| time.contains(&it.start)),
            gaps: only(&self.gaps, is_inside),
            sched: only(&self.sched, |it| time.contains(&it.time)),
            timeline_frames: only(&self.timeline_frames, |it| time.contains(&it.start)),
            uninterruptible_waits: only(&self.uninterruptible_waits, |it| time.contains(&it.start)),
            binder_calls: only(&self.binder_calls, |it| time.contains(&it.start)),
            async_slices: only(&self.async_slices, |it| time.contains(&it.start)),
            tracks: Vec::from_iter(self.tracks.iter().map(|track| {
                track.with_readings(track.readings().filter(|it| time.contains(&it.0)))
            })),
            process_names: self.process_names.clone(),
            thread_pids: self.thread_pids.clone(),
            lost_frames: self.lost_frames,
            refresh_period: self.refresh_period,
            ..Capture::default()
        }
    }
}

fn instants(row: &mut FrameStats) -> [&mut u64; 15] {
    [
        &mut row.intended_vsync,
        &mut row.vsync,
        &mut row.oldest_input,
        &mut row.input_start,
        &mut row.animation_start,
        &mut row.traversals_start,
        &mut row.draw_start,
        &mut row.sync_queued,
        &mut row.sync_start,
        &mut row.issue_start,
        &mut row.swap_start,
        &mut row.swap_completed,
        &mut row.gpu_completed,
        &mut row.completed,
        &mut row.deadline,
    ]
}
