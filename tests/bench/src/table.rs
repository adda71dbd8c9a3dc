//! The table of results.

use std::fmt;

use crate::series::Series;

pub const HEADING: &str = "| Measure | frameperf | Compared with | Median | Range | Target | Verdict |\n|---|---|---|---|---|---|---|";

pub const MB: f64 = 1e6;

/// How to print a value. Sizes are always held in bytes, and times in seconds.
#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    Count,
    Megabytes,
    Microseconds,
    Nanoseconds,
    Percent,
    Points,
    Seconds,
    Times,
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Unit::Bytes => format!("{value:.0} B"),
            Unit::Count => format!("{value:.0}"),
            Unit::Megabytes => format!("{:.1} MB", value / MB),
            Unit::Microseconds => format!("{:.1} µs", value * 1e6),
            Unit::Nanoseconds => format!("{:.1} ns", value * 1e9),
            Unit::Points => format!("{value:+.2} points"),
            Unit::Percent => format!("{value:.2}%"),
            Unit::Seconds => format!("{value:.3} s"),
            Unit::Times => format!("{value:.1}×"),
        }
    }
}

/// A bound on the median.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    Under(f64),
}

pub struct Row {
    measure: String,
    series: Series,
    unit: Unit,
    /// The medians that the result comes from.
    sides: [String; 2],
    target: Option<Target>,
}

impl Row {
    pub fn new(measure: impl Into<String>, series: Series, unit: Unit) -> Row {
        Row {
            measure: measure.into(),
            series,
            unit,
            sides: Default::default(),
            target: None,
        }
    }

    /// How many times more a peer needs.
    pub fn lead(measure: impl Into<String>, ours: &Series, peer: &Series, unit: Unit) -> Row {
        Row::new(
            measure,
            peer.zip(ours, |peer, ours| peer / ours),
            Unit::Times,
        )
        .sides(ours, peer, unit)
    }

    /// How many times more frameperf needs than a floor, or than on a smaller input.
    pub fn multiple(measure: impl Into<String>, ours: &Series, base: &Series, unit: Unit) -> Row {
        Row::new(
            measure,
            ours.zip(base, |ours, base| ours / base),
            Unit::Times,
        )
        .sides(ours, base, unit)
    }

    /// By how much frameperf's percentage exceeds another.
    pub fn excess(measure: impl Into<String>, ours: &Series, other: &Series) -> Row {
        Row::new(
            measure,
            ours.zip(other, |ours, other| ours - other),
            Unit::Points,
        )
        .sides(ours, other, Unit::Percent)
    }

    /// By how many percent frameperf's time is longer than another.
    pub fn increase(measure: impl Into<String>, ours: &Series, other: &Series) -> Row {
        let percent = ours.zip(other, |ours, other| 100.0 * (ours / other - 1.0));
        Row::new(measure, percent, Unit::Percent).sides(ours, other, Unit::Microseconds)
    }

    /// By how much frameperf's count exceeds another.
    pub fn surplus(measure: impl Into<String>, ours: &Series, other: &Series) -> Row {
        let more = ours.zip(other, |ours, other| ours - other);
        Row::new(measure, more, Unit::Count).sides(ours, other, Unit::Count)
    }

    fn sides(mut self, ours: &Series, other: &Series, unit: Unit) -> Row {
        self.sides = [ours, other].map(|side| unit.show(side.median()));
        self
    }

    pub fn target(mut self, target: Target) -> Row {
        self.target = Some(target);
        self
    }

    pub fn misses_target(&self) -> bool {
        let median = self.series.median();
        let is_met = |target| match target {
            Target::AtLeast(bound) => median >= bound,
            Target::AtMost(bound) => median <= bound,
            Target::Under(bound) => median < bound,
        };
        !self.target.is_none_or(is_met)
    }
}

pub fn empty_row(measure: &str, reason: &str) -> String {
    format!("| {measure} | | | | | | not run: {reason} |")
}

impl fmt::Display for Row {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Row {
            measure,
            series,
            unit,
            sides: [ours, other],
            ..
        } = self;
        let [median, min, max] =
            [series.median(), series.min(), series.max()].map(|value| unit.show(value));
        let range = if min == max {
            String::new()
        } else {
            format!("{min} to {max}")
        };
        write!(out, "| {measure} | {ours} | {other} | {median} | {range} |")?;
        let (relation, bound) = match self.target {
            None => return write!(out, " | |"),
            Some(Target::AtLeast(bound)) => ("≥", bound),
            Some(Target::AtMost(bound)) => ("≤", bound),
            Some(Target::Under(bound)) => ("<", bound),
        };
        let verdict = if self.misses_target() {
            "MISSED"
        } else {
            "met"
        };
        write!(out, " {relation} {} | {verdict} |", unit.show(bound))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_that_is_no_number_misses_its_target() {
        let [series] = Series::measure(1, || Ok([f64::NAN])).unwrap();
        assert!(
            Row::new("", series, Unit::Percent)
                .target(Target::AtMost(0.1))
                .misses_target()
        );
    }
}
