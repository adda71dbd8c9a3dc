//! The README's first command, as a newcomer runs it.

use anyhow::{Result, ensure};
use frameperf_testkit::workspace_root;

use crate::lab::{Input, Lab};
use crate::table::{Row, Target, Unit};

/// Of the last commit, on two cores. The crates are downloaded already.
pub fn from_a_fresh_clone(lab: &Lab) -> Result<()> {
    let home = Input(std::env::home_dir().unwrap_or_default());
    lab.shell(&format!(
        "git clone --quiet {} clone",
        Input(workspace_root().to_owned())
    ))?;
    let usage = lab.measure(&format!(
        "env -u CARGO_TARGET_DIR HOME={home} taskset -c 0,1 clone/scripts/demo > answer"
    ))?;
    ensure!(
        lab.read("answer")?.contains("busy in decode_texture"),
        "the demo names no culprit"
    );
    let measure = "`scripts/demo` from a fresh clone, two cores";
    lab.show([Row::new(measure, usage.wall.into(), Unit::Seconds).target(Target::AtMost(240.0))]);
    Ok(())
}
