use frameperf_analysis::{Selected, Selection};
use frameperf_fixture::Fixture;
use frameperf_profile::{Address, Completeness, Function, Id, Samples};

use super::*;

fn answer(selected: &Selected, layout: Layout, sql: &str) -> String {
    let mut out = Vec::new();
    let database = Database::of(selected).unwrap();
    database.query(sql, layout, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn printed(layout: Layout, sql: &str) -> String {
    answer(&Selected::all(&Fixture::new().profile), layout, sql)
}

#[test]
fn a_table_lines_up_wide_characters_and_numbers() {
    let sql = "SELECT '渲染' AS name, 5 AS n UNION ALL SELECT 'a' || char(27), -12.5
        UNION ALL SELECT NULL, NULL";
    let table = "name      n\n渲染      5\na\u{fffd}    -12.5\nNULL   NULL\n";
    assert_eq!(printed(Layout::Table, sql), table);
}

#[test]
fn csv_guards_text_and_headings_but_not_numbers() {
    let sql = r#"SELECT -1, '-1' AS a, ' =a,"b"' AS b, NULL AS c, x'00ff' AS d, 'x' || char(10, 13) AS e"#;
    let csv = "'-1,a,b,c,d,e\n-1,'-1,\"' =a,\"\"b\"\"\",,00ff,x \u{fffd}\n";
    assert_eq!(printed(Layout::Csv, sql), csv);
    assert_eq!(printed(Layout::Csv, "SELECT NULL AS a"), "a\n\"\"\n");
}

#[test]
fn json_keeps_every_column_and_escapes_control_codes() {
    let sql = "SELECT 1 AS a, 2.0 AS a, 9e999 AS b, char(27, 155) || CAST(x'ff' AS TEXT) AS c";
    let json = "[\n  {\"a\": 1, \"a:2\": 2.0, \"b\": null, \"c\": \"\\u001b\\u009b\u{fffd}\"}\n]\n";
    assert_eq!(printed(Layout::Json, sql), json);
    assert_eq!(printed(Layout::Json, "SELECT * FROM frames"), "[]\n");
}

#[test]
fn statements_build_on_each_other() {
    let sql = "CREATE TABLE t AS SELECT 7 AS n; SELECT n FROM t; SELECT n + 1 AS m FROM t";
    assert_eq!(printed(Layout::Csv, sql), "n\n7\n\nm\n8\n");
}

#[test]
fn a_recursive_function_is_once_in_its_stack() {
    let mut fixture = Fixture::new();
    fixture.add("main;walk;walk;libc!walk", 5).add("main", 2);
    let sql = "SELECT function, origin, sum(weight) AS total FROM samples
        JOIN stack_functions AS held USING (stack_id)
        JOIN functions ON functions.function_id = held.function_id GROUP BY 1, 2;
        SELECT max(depth) AS depth FROM stacks";
    assert_eq!(
        answer(&Selected::all(&fixture.profile), Layout::Csv, sql),
        "function,origin,total\nmain,app,7\nwalk,app,5\nwalk,system,5\n\ndepth\n3\n"
    );
}

#[test]
fn says_what_was_lost_cut_and_unresolved() {
    let mut fixture = Fixture::new();
    fixture.add("main;a", 1).add("main;b", 1).add("main;b", 1);
    fixture.thread(11, "other").add("idle", 1);
    let profile = &mut fixture.profile;
    profile.losses.samples = 9;
    profile.functions[Id::new(2)] = Function::new(Id::new(0), b"app[+10]", false);
    profile.locations[Id::new(1)].address = Address(0xffff_ffff_8100_0000);
    let mut samples = Samples::default();
    for (index, mut sample) in profile.samples.iter().enumerate() {
        if index == 0 {
            sample.completeness = Completeness::Broken;
        }
        samples.push(sample);
    }
    profile.samples = samples;

    let selection = Selection {
        comms: vec!["app".to_owned()],
        ..Selection::default()
    };
    let sql = "SELECT samples, recorded_samples AS recorded, lost_samples AS lost,
            cut_stacks AS cut, unresolved_samples AS unresolved FROM quality;
        SELECT function, symbol FROM functions ORDER BY 1;
        SELECT format('%x', address) AS address FROM samples JOIN stacks USING (stack_id)
            WHERE completeness = 'cut'";
    assert_eq!(
        answer(
            &Selected::new(profile, &selection).unwrap(),
            Layout::Csv,
            sql
        ),
        "samples,recorded,lost,cut,unresolved\n3,4,9,1,2\n\n\
         function,symbol\na,a\napp[+10],\nmain,main\n\naddress\nffffffff81000000\n"
    );
}
