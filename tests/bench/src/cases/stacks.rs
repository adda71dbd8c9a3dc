//! How many stacks are whole and true where unwinding is hard.

use anyhow::Result;
use frameperf_testkit::Stack;

use crate::lab::Lab;
use crate::recorders::FRAMEPERF;
use crate::series::Series;
use crate::table::{Row, Target, Unit};
use crate::workloads::COMPILE;

/// How long each of two callers keeps its turn at the recursion.
const TURN_MS: u32 = 15;

fn whole_stacks(lab: &Lab, workload: &str, command: &str) -> Result<Row> {
    let [whole] = Series::measure(lab.rounds(), || {
        FRAMEPERF.record(lab, 4000, command)?;
        Ok([100.0 * FRAMEPERF.stacks(lab)?.share(Stack::is_whole)])
    })?;
    Ok(
        Row::new(format!("Whole stacks, {workload}"), whole, Unit::Percent)
            .target(Target::AtLeast(99.0)),
    )
}

pub fn in_a_compile(lab: &Lab) -> Result<()> {
    lab.show([whole_stacks(lab, "`clang++ -O2` compile", COMPILE)?]);
    Ok(())
}

pub fn in_a_recursion(lab: &Lab) -> Result<()> {
    lab.build("recursion.c")?;
    let command = format!("./recursion {}", lab.scale(1000, 3000));
    let [wrong, whole] = Series::measure(lab.rounds(), || {
        FRAMEPERF.record(lab, 4000, &format!("{command} {TURN_MS}"))?;
        let stacks = FRAMEPERF.stacks(lab)?;
        Ok([
            stacks.share(has_wrong_caller),
            stacks.share(Stack::is_whole),
        ]
        .map(|share| 100.0 * share))
    })?;
    lab.show([
        whole_stacks(lab, "100 KB recursion", &command)?,
        Row::new(
            "Wrong caller, when two take turns at the recursion",
            wrong,
            Unit::Percent,
        )
        .target(Target::Under(1.0)),
        Row::new("Whole stacks, same runs", whole, Unit::Percent),
    ]);
    Ok(())
}

fn has_wrong_caller(stack: &Stack) -> bool {
    stack.has("first_caller") && stack.has("second_work")
        || stack.has("second_caller") && stack.has("first_work")
}
