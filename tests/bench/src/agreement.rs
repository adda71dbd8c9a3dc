//! Checks that two tools found the same, so that speed is not bought with a wrong answer.

use anyhow::{Result, ensure};
use frameperf_testkit::Folded;

/// Tables round their percentages.
const ROUNDING: f64 = 0.05;

/// For two readings of one file. The tools spell names differently, so this goes by weight and depth.
pub fn ensure_same_stacks(ours: &Folded, theirs: &Folded) -> Result<()> {
    let [our_total, their_total] = [ours, theirs].map(Folded::total);
    ensure!(
        our_total == their_total,
        "frameperf's total is {our_total}, perf's {their_total}"
    );
    ensure_depth(ours, theirs, 0.99)
}

/// Our stacks must on average have this share of the frames that the peer's have.
pub fn ensure_depth(ours: &Folded, theirs: &Folded, share: f64) -> Result<()> {
    let [our_depth, their_depth] = [ours, theirs].map(mean_depth);
    ensure!(
        our_depth >= share * their_depth,
        "frameperf's stacks have {our_depth:.1} frames on average, perf's {their_depth:.1}"
    );
    Ok(())
}

fn mean_depth(folded: &Folded) -> f64 {
    let frames = folded
        .stacks
        .iter()
        .map(|stack| stack.weight as f64 * stack.frames.len() as f64);
    frames.sum::<f64>() / folded.total() as f64
}

/// A row of a `--children` table, in percent.
#[derive(Debug)]
pub struct Share {
    /// Without its parameters.
    pub function: String,
    pub children: f64,
    pub own: f64,
}

/// Reads perf's table, or frameperf's when the symbol is its last column.
pub fn shares(table: &str) -> Vec<Share> {
    let row = |line: &str| {
        let (children, rest) = line.split_once('%')?;
        let (own, rest) = rest.split_once('%')?;
        let last_column = rest.trim().rsplit("  ").next()?;
        let name = rest.split_once("[.]").map_or(last_column, |(_, name)| name);
        Some(Share {
            function: name.split('(').next()?.trim().to_owned(),
            children: children.trim().parse().ok()?,
            own: own.trim().parse().ok()?,
        })
    };
    table.lines().filter_map(row).collect()
}

/// Compares the functions that have 1% or more in the reference. `slack` is how many points less
/// and more we may give to a function with its callees.
pub fn ensure_same_shares(ours: &[Share], reference: &[Share], slack: [f64; 2]) -> Result<()> {
    // The tools spell templates, operators and unnamed code differently.
    let is_plain = |name: &str| {
        name.starts_with(|it: char| it.is_alphabetic() || it == '_')
            && name
                .chars()
                .all(|it| it.is_alphanumeric() || "_:".contains(it))
    };
    let (mut wanted, mut found) = (0, 0);
    for row in reference
        .iter()
        .filter(|it| it.children >= 1.0 && is_plain(&it.function))
    {
        let overloads: Vec<_> = ours
            .iter()
            .filter(|it| it.function == row.function)
            .collect();
        let allowed = -slack[0] - ROUNDING..=slack[1] + ROUNDING;
        let agrees = |it: &&Share| {
            (it.own - row.own).abs() <= ROUNDING && allowed.contains(&(it.children - row.children))
        };
        ensure!(
            overloads.is_empty() || overloads.iter().any(agrees),
            "frameperf has {overloads:?}, but the reference has {row:?}"
        );
        wanted += 1;
        found += usize::from(!overloads.is_empty());
    }
    // An address can have several names, and the tools may choose differently.
    ensure!(
        found > 0 && 10 * found >= 9 * wanted,
        "frameperf names {found} of the reference's {wanted} main functions"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_samples_and_shorter_stacks_are_disagreements() {
        let agrees =
            |ours| ensure_same_stacks(&Folded::parse(ours), &Folded::parse("t;a;b 10")).is_ok();
        assert!(agrees("t;a();b() 10"));
        assert!(!agrees("t;a;b 9"));
        assert!(!agrees("t;b 10"));
    }

    #[test]
    fn other_shares_and_missing_functions_are_disagreements() {
        let perf = shares("  90.00%  5.00%  cc  libcc.so  [.] cc::parse\n  |--40.00%--lex");
        let agrees = |ours| ensure_same_shares(&shares(ours), &perf, [0.0; 2]).is_ok();
        assert!(agrees("90.01%  5.00%  cc  /lib/libcc.so  cc::parse(int)"));
        assert!(!agrees("80.00%  5.00%  cc::parse(int)"));
        assert!(!agrees("90.00%  4.00%  cc::parse(int)"));
        assert!(!agrees("90.00%  5.00%  cc::lex(int)"));
    }
}
