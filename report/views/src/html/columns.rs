//! Lists of whole numbers as the page holds them: LEB128, deflated, in base 64.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use frameperf_profile::Time;

#[derive(Default)]
pub struct Column {
    bytes: Vec<u8>,
    count: usize,
}

impl Column {
    pub fn push(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
        self.count += 1;
    }
}

impl FromIterator<u64> for Column {
    fn from_iter<I: IntoIterator<Item = u64>>(values: I) -> Self {
        let mut column = Self::default();
        values.into_iter().for_each(|value| column.push(value));
        column
    }
}

#[derive(Default)]
pub struct Columns(Vec<(&'static str, Column)>);

impl Columns {
    pub fn add(&mut self, name: &'static str, column: Column) {
        self.0.push((name, column));
    }

    pub fn add_values(&mut self, name: &'static str, values: impl Iterator<Item = u64>) {
        self.add(name, values.collect());
    }

    /// Rising times, each as its distance from the one before.
    pub fn add_times(
        &mut self,
        name: &'static str,
        start: Time,
        times: impl Iterator<Item = Time>,
    ) {
        let steps = times.scan(start, |last, time| {
            let step = time - *last;
            *last += step;
            Some(step)
        });
        self.add_values(name, steps);
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut all = self.0.iter();
        all.try_for_each(|(name, it)| write_element(name, Some(it.count), &it.bytes, out))
    }

    #[cfg(test)]
    pub fn values(&self, name: &str) -> Vec<u64> {
        let (_, column) = self.0.iter().find(|it| it.0 == name).unwrap();
        let numbers = column.bytes.split_inclusive(|byte| byte & 0x80 == 0);
        let add = |value: u64, byte: &u8| value << 7 | u64::from(byte & 0x7f);
        numbers.map(|it| it.iter().rfold(0, add)).collect()
    }
}

/// An element that a browser neither shows nor runs.
pub fn write_element(
    name: &str,
    count: Option<usize>,
    bytes: &[u8],
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut deflater = ZlibEncoder::new(Vec::new(), Compression::default());
    deflater.write_all(bytes)?;
    let count = count.map_or(String::new(), |it| format!(r#" data-count="{it}""#));
    writeln!(
        out,
        r#"<script type="text/plain" id="data-{name}"{count}>{}</script>"#,
        STANDARD.encode(deflater.finish()?)
    )
}
