//! Lists of whole numbers as the page holds them: LEB128, deflated, in base 64.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use frameperf_profile::Time;
use frameperf_symbols::parallel;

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
        let pack =
            |(): &mut (), (name, it): &(&str, Column)| element(name, Some(it.count), &it.bytes);
        let mut elements = parallel::map(&self.0, || (), pack).into_iter();
        elements.try_for_each(|it| out.write_all(it?.as_bytes()))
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
pub fn element(name: &str, count: Option<usize>, bytes: &[u8]) -> io::Result<String> {
    // Higher levels take several times as long for a few percent.
    let mut deflater = ZlibEncoder::new(Vec::new(), Compression::new(4));
    deflater.write_all(bytes)?;
    let count = count.map_or(String::new(), |it| format!(r#" data-count="{it}""#));
    let text = STANDARD.encode(deflater.finish()?);
    Ok(format!(
        "<script type=\"text/plain\" id=\"data-{name}\"{count}>{text}</script>\n"
    ))
}
