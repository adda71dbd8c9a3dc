//! Brings a recording home. The device keeps it until it is safely in place here.

use anyhow::{Context, Result, ensure};
use frameperf_perfdata::{Draft, Recording};

use crate::interrupt;
use crate::layout::RECORDING;
use crate::script::Script;
use crate::session::Session;

/// Gives the recording its name, and only then frees the device's copy.
pub fn keep(session: &Session, draft: Draft) -> Result<()> {
    (draft.keep()).context("the recording is still on the device, for `frameperf app --resume`")?;
    // If the device has gone, the next run mentions the copy.
    let _ = session.device.remove(RECORDING);
    Ok(())
}

/// Pulls the device's recording into `draft`, and checks that it can be read.
pub fn fetch(session: &mut Session, draft: &Draft) -> Result<()> {
    // A Ctrl-C that came as the recorder was ending has had its wish.
    interrupt::take();
    let device = session.device.clone();
    ensure!(
        device.succeeds(&Script::code("[ -s {} ]", &[RECORDING]))?,
        "{} holds no recording to fetch; record one with `frameperf app -p PACKAGE`",
        device.serial
    );
    // Spares a copy on a disk that may be full.
    device.shell(&session.privileged(&Script::new(["chown", "2000", RECORDING])))?;
    let pulled = session.pull_protected(RECORDING, draft.path(), None);
    let is_pulled =
        pulled.context("the recording is still on the device, for `frameperf app --resume`")?;
    ensure!(
        is_pulled,
        "cannot pull {RECORDING}, which root recorded; use `frameperf app --resume` as root"
    );
    Recording::open(draft.path())
        .with_context(|| format!("the recorder did not finish {RECORDING}; record again"))?;
    Ok(())
}
