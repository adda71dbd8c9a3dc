//! `dumpsys SurfaceFlinger --latency`: the refresh period, then three times for each buffer.

use crate::{Capture, Layer, MS};

#[derive(Default)]
pub struct Reader {
    merged: Option<Capture>,
    layer: Option<Layer>,
}

impl Reader {
    /// Whether the line was one of this dump's.
    pub fn read(&mut self, line: &str) -> bool {
        match line.parse() {
            Ok(refresh_period) if (MS..=1000 * MS).contains(&refresh_period) => {
                self.end_dump();
                self.layer = Some(Layer {
                    refresh_period,
                    ..Layer::default()
                });
                true
            }
            _ => self.read_row(line),
        }
    }

    /// Only the second column is used, and it is whole once the third has begun.
    pub fn read_row(&mut self, line: &str) -> bool {
        let Some(layer) = &mut self.layer else {
            return false;
        };
        let values: Result<Vec<i64>, _> = line.split_whitespace().map(str::parse).collect();
        let Ok(&[_, present, _]) = values.as_deref() else {
            return false;
        };
        // Zero is an unused slot, and the maximum a fence that has not signalled yet.
        if (1..i64::MAX).contains(&present) {
            layer.presents.push(present as u64);
        }
        true
    }

    fn end_dump(&mut self) {
        if let Some(layer) = self.layer.take() {
            self.merged.get_or_insert_default().merge(Capture {
                refresh_period: layer.refresh_period,
                layers: vec![layer],
                ..Capture::default()
            });
        }
    }

    pub fn finish(mut self) -> Option<Capture> {
        self.end_dump();
        self.merged
    }
}
