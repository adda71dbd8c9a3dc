//! Names that are not text.

use frameperf_testkit::Workload;

use super::record_script;

#[test]
fn bytes_that_are_not_text_leave_the_rest_of_a_name() {
    let lab = lab!(Workload::new("shares.c"));
    let script = r#"name=$(printf 'odd\377name'); mv shares "$name"; exec "./$name" 100"#;
    record_script(&lab, "-g", script);
    let report = lab.report("--sort comm,dso,symbol");
    let row = report.row("Symbol", "work");
    for name in [row.text("Command"), row.text("Shared Object")] {
        assert!(name.contains("odd") && name.ends_with("name"), "{name}");
    }
}

#[test]
fn a_name_cut_inside_a_character_and_a_symbol_with_byte_ff_keep_the_rest() {
    if !frameperf_testkit::has_tools(&["objcopy"]) {
        return;
    }
    let lab = lab!(Workload::new("shares.c"));
    // The kernel keeps 15 bytes, which end with the first of the fifth character's three.
    let script = r#"objcopy --redefine-sym "work=$(printf 'wo\377rk')" shares ui渲染线程池
        exec ./ui渲染线程池 50"#;
    record_script(&lab, "-e task-clock:u", script);
    let report = lab.report("--sort comm,symbol");
    let row = report.row("Symbol", "wo\u{fffd}rk");
    assert_eq!(row.text("Command"), "ui渲染线程\u{fffd}");
}
