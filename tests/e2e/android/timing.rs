//! `app --time-functions`, which only our own recorder can serve.

use frameperf_testkit::{AdbRig, Workload};

use super::phone::DWARF;
use crate::java_timing::jvm::Table;
use crate::support::Running;

const TIMING: &str = "--time-functions decode_* --min-duration 50";

#[test]
fn a_debuggable_app_is_timed() {
    let phone = phone!(Ten, None, Debuggable);
    let app = AdbRig::library(Workload::new("timed.c").flags("-finstrument-functions"));
    phone.lab.build(app.named("build/libgame.so")).unwrap();
    phone.reinstall("million 20000");
    phone.start_game();
    let mut app = phone.app(&format!("{DWARF} --duration 2"), TIMING);
    Running::start(&mut app).finish();
    let table = Table::of(&phone.lab, "");
    assert!(matches!(table.calls()[..], [("decode_block", 1..)]));
}

#[test]
fn a_profileable_app_is_refused() {
    let phone = phone!(Fifteen, None, Profileable);
    let output = phone.app(DWARF, TIMING).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success(), "{said}");
    assert!(said.contains("can time functions"), "{said}");
}
