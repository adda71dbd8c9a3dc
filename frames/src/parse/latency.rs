//! `dumpsys SurfaceFlinger --latency`: the refresh period, then three times for each buffer.

use super::cells::{BadNumber, cells, is_number, only_cell, whole_number};
use crate::capture::{Capture, Gap, Layer, LeftOut, Reason};
use crate::units::MS;

const LEAST_PERIOD: i64 = MS as i64;

#[derive(Default)]
pub struct Reader {
    merged: Option<Capture>,
    layer: Option<Layer>,
    left_out: Vec<LeftOut>,
    /// The row before could not be read, so the presents around it do not bound one frame.
    is_after_damage: bool,
}

impl Reader {
    /// Whether the line was one of this dump's.
    pub fn read(&mut self, line: &str) -> bool {
        match whole_number(only_cell(line)) {
            Ok(period) if (LEAST_PERIOD..=1000 * LEAST_PERIOD).contains(&period) => {
                self.end_dump();
                self.layer = Some(Layer {
                    refresh_period: period as u64,
                    ..Layer::default()
                });
                true
            }
            _ => self.layer.is_some() && self.read_row(&row_cells(line)),
        }
    }

    /// Only the second column is used, and it is whole once the third has begun.
    pub fn read_last(&mut self, line: &str) -> bool {
        let cells = row_cells(line);
        cells.len() >= 3 && self.read_row(&cells)
    }

    fn read_row(&mut self, cells: &[&str]) -> bool {
        let Some(layer) = self.layer.as_mut().filter(|_| cells.len() <= 6) else {
            return false;
        };
        let present = match cells {
            [first, present, third, notes @ ..]
                if (is_number(first) || is_number(third))
                    && !notes.iter().any(|note| is_number(note)) =>
            {
                whole_number(present)
            }
            _ => Err(BadNumber::NotANumber),
        };
        let is_time = |cell: &&&str| whole_number(cell).is_ok_and(|it| it >= LEAST_PERIOD);
        let reason = match present {
            // Zero is an unused slot, and the maximum a fence that has not signalled yet.
            Ok(..=0 | i64::MAX) => return true,
            Ok(present @ LEAST_PERIOD..) => {
                let end = present as u64;
                if let Some(&start) = layer.presents.last().filter(|_| self.is_after_damage) {
                    layer.gaps.push(Gap { start, end });
                }
                layer.presents.push(end);
                self.is_after_damage = false;
                return true;
            }
            Err(BadNumber::Rounded) => Reason::Rounded,
            _ if cells.iter().filter(is_time).count() >= 2 => Reason::Unreadable,
            _ => return false,
        };
        self.left_out.push(LeftOut::unread(cells, reason));
        self.is_after_damage = true;
        true
    }

    fn end_dump(&mut self) {
        if let Some(layer) = self.layer.take() {
            self.merged.get_or_insert_default().merge(Capture {
                refresh_period: layer.refresh_period,
                layers: vec![layer],
                left_out: std::mem::take(&mut self.left_out),
                ..Capture::default()
            });
        }
    }

    pub fn finish(mut self) -> Option<Capture> {
        self.end_dump();
        self.merged
    }
}

/// Copying from a terminal turns the tabs into spaces.
fn row_cells(line: &str) -> Vec<&str> {
    match line.contains(['\t', ';', ',']) {
        true => cells(line),
        false => line.split_whitespace().collect(),
    }
}
