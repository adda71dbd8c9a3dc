//! One dump can hold the framestats of many apps, whose frames must not be counted together.

use std::collections::{BTreeMap, BTreeSet};

use crate::capture::{Capture, FrameStats};

impl Capture {
    /// Each app's rows, by package. Rows that came without a heading are under the empty name.
    pub fn apps(&self) -> BTreeMap<&str, Vec<&FrameStats>> {
        let mut apps: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for row in &self.left_out {
            apps.entry(&row.package).or_default();
        }
        for row in &self.rows {
            apps.entry(&row.package).or_default().push(row);
        }
        apps
    }

    /// One app's framestats alone, with their gaps and losses.
    pub fn of_app(&self, package: &str) -> Capture {
        let mut app = Capture {
            rows: self.rows.clone(),
            left_out: self.left_out.clone(),
            gaps: self.gaps.clone(),
            lost_frames: self.lost_frames,
            lost_rows: self.lost_rows.clone(),
            refresh_period: self.refresh_period,
            ..Capture::default()
        };
        app.keep_apps(|other| other == package);
        app
    }

    /// Drops the framestats of other packages, with their gaps and losses.
    pub fn keep_apps(&mut self, is_kept: impl Fn(&str) -> bool) {
        let dropped = self.rows.extract_if(.., |row| !is_kept(&row.package));
        let (pids, ends): (BTreeSet<_>, BTreeSet<_>) =
            dropped.map(|row| (row.pid, row.completed)).unzip();
        self.left_out.retain(|row| is_kept(&row.package));
        // A gap begins where the last row before it ended.
        self.gaps.retain(|gap| !ends.contains(&gap.start));
        for lost in pids.iter().filter_map(|pid| self.lost_rows.remove(pid)) {
            self.lost_frames = self.lost_frames.saturating_sub(lost);
        }
    }
}
