//! `frameperf query` answers the questions of `docs/sql.md` as the other views do.

use std::fs;
use std::process::Command;

use frameperf_testkit::{Workload, has_tools, run, workspace_root};
use serde_json::Value;

use crate::exports::readers::{ask_sqlite3, number, rows, text};
use crate::support::{Lab, assert_fails_in_one_line};

fn manual() -> String {
    fs::read_to_string(workspace_root().join("docs/sql.md")).unwrap()
}

fn query(lab: &Lab, options: &str, sql: &str) -> Command {
    let mut command = lab.frameperf(&format!("query {options}"));
    command.arg(sql);
    command
}

fn ask(lab: &Lab, options: &str, sql: &str) -> Vec<Value> {
    serde_json::from_str(&run(query(lab, options, sql).arg("--json"))).unwrap()
}

fn real(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("not a number: {value}"))
}

#[test]
fn the_manuals_questions_get_the_answers_of_the_other_views() {
    let lab = lab!(Workload::new("demo.c"));
    let record = "record -e task-clock:u -g --trace-offcpu ./demo 85";
    lab.run_undisturbed(&lab.frameperf(record));
    let manual = manual();
    let blocks = manual.split("```sql\n").skip(1);
    let questions: Vec<&str> = blocks.map(|it| it.split("```").next().unwrap()).collect();
    let answers: Vec<_> = questions.iter().map(|sql| ask(&lab, "", sql)).collect();
    let [costs, callers, worst, sections, states] = &answers[..] else {
        panic!("the manual has {} questions", questions.len());
    };
    assert!(answers.iter().all(|rows| !rows.is_empty()), "{answers:?}");

    let report = lab.report("--children --sort symbol --trace-offcpu on-cpu");
    let milliseconds = |function: &str, column: &str| {
        let count = report.row("Symbol", function).text(column);
        count.parse::<f64>().unwrap() / 1e6
    };
    let assert_close = |value: &Value, expected: f64| {
        assert!(
            (real(value) - expected).abs() < 0.051,
            "{value} is not {expected}"
        );
    };
    for row in costs {
        let function = text(&row["function"]);
        assert_close(&row["total_ms"], milliseconds(function, "AccEventCount"));
        assert_close(&row["self_ms"], milliseconds(function, "SelfEventCount"));
    }
    assert_eq!(callers.len(), 1, "{callers:?}");
    let decoding = milliseconds("decode_texture", "SelfEventCount");
    assert_close(&callers[0]["ms"], decoding);
    let calls = [text(&callers[0]["caller"]), "decode_texture"];
    assert!(lab.stacks().weight(|stack| stack.has_calls(&calls)) > 0);

    let frames: Value = serde_json::from_str(&lab.output("frames --json")).unwrap();
    assert_eq!(worst[0]["frame_id"], frames["worst_frames"][0]["number"]);
    assert_close(
        &worst[0]["ms"],
        real(&frames["worst_frames"][0]["duration_ms"]),
    );
    assert!(
        worst.iter().all(|row| row["verdict"].is_string()),
        "{worst:?}"
    );
    let blamed = "SELECT frame_id FROM frames JOIN functions ON function_id = culprit_id
        WHERE function = 'decode_texture'";
    let blamed = ask(&lab, "", blamed);
    let is_planted = |row: &Value| number(&row["frame_id"]).is_multiple_of(20);
    assert!(
        !blamed.is_empty() && blamed.iter().all(is_planted),
        "{blamed:?}"
    );

    for row in sections {
        let mut all = rows(&frames["sections"]).iter();
        let section = all.find(|it| it["name"] == row["section"]).unwrap();
        assert_eq!(row["calls"], section["calls"]);
        assert_close(&row["longest_ms"], real(&section["longest_ms"]));
    }
    let stated = "SELECT thread FROM threads
        WHERE thread_id IN (SELECT thread_id FROM thread_states) ORDER BY thread";
    let stated = ask(&lab, "", stated);
    let names: Vec<_> = stated.iter().map(|row| text(&row["thread"])).collect();
    assert_eq!(names, ["audio", "demo"]);
    let janky = rows(&frames["frames"])
        .iter()
        .filter(|it| it["janky"] == true);
    let janky_ms: f64 = janky.map(|it| real(&it["duration_ms"])).sum();
    let of_main = states.iter().filter(|row| row["thread"] == "demo");
    let accounted: f64 = of_main.map(|row| real(&row["ms"])).sum();
    assert!(
        (accounted - janky_ms).abs() < 0.02 * janky_ms,
        "{janky_ms}: {states:?}"
    );

    let selected = "SELECT samples, (SELECT sum(weight) FROM samples) AS weight,
        (SELECT count(*) FROM frames) AS frames FROM quality";
    let selected = &ask(&lab, "--frames janky", selected)[0];
    let report = lab.report("--frames janky --trace-offcpu on-cpu");
    assert_eq!(
        ["samples", "weight", "frames"].map(|column| number(&selected[column])),
        [
            report.samples(),
            report.event_count(),
            number(&frames["janky"])
        ]
    );

    if has_tools(&["sqlite3"]) {
        lab.output("export --format sqlite -o profile.db");
        for (sql, answer) in questions.iter().zip(&answers) {
            assert_eq!(ask_sqlite3(&lab, sql).len(), answer.len(), "{sql}");
        }
    }
}

#[test]
fn the_manual_names_every_column() {
    let lab = lab!(Workload::new("shares.c"));
    lab.record("-e task-clock:u ./shares 10");
    let sql = "SELECT tables.name AS owner, columns.name FROM sqlite_schema AS tables,
        pragma_table_info(tables.name) AS columns WHERE tables.type != 'index'";
    let (manual, schema) = (manual(), lab.output("query --schema"));
    let columns = ask(&lab, "", sql);
    assert!(columns.len() > 50);
    for column in columns {
        let (table, name) = (text(&column["owner"]), text(&column["name"]));
        let mut lines = manual.lines();
        let row = lines.find(|line| line.starts_with(&format!("| `{table}` |")));
        assert!(
            row.unwrap().contains(&format!("`{name}`")),
            "{table}.{name}"
        );
        assert!(schema.contains(name));
    }
}

#[test]
fn a_mistake_gets_one_line_and_spares_the_earlier_result() {
    let lab = lab!(Workload::new("shares.c"));
    // There is no recording yet, and these need none.
    for (sql, cause) in [
        ("SELEC 1", "near \"SELEC\": syntax error"),
        ("SELECT * FROM sample", "query --schema"),
        ("SELECT \"wieght\" FROM samples", "no such column"),
        (" ; ", "the query is empty"),
    ] {
        assert_fails_in_one_line(&mut query(&lab, "", sql), cause);
    }
    assert_fails_in_one_line(&mut query(&lab, "-i -", "-"), "both the query and");

    lab.record("-e task-clock:u ./shares 10");
    fs::write(lab.path("cut"), "SELECT count(*)\0 FROM samples").unwrap();
    let cut = fs::File::open(lab.path("cut")).unwrap();
    assert_fails_in_one_line(query(&lab, "", "-").stdin(cut), "NUL");
    // As PowerShell saves it.
    let saved = "\u{feff}-- a comment\r\nSELECT 1 AS one;".encode_utf16();
    let saved: Vec<u8> = saved.flat_map(u16::to_le_bytes).collect();
    fs::write(lab.path("question"), saved).unwrap();
    let question = fs::File::open(lab.path("question")).unwrap();
    run(query(&lab, "--csv -o result", "-").stdin(question));
    for (sql, cause) in [
        (
            "SELECT 2; SELECT json('{')",
            "error: cannot run the query: malformed JSON",
        ),
        ("SELECT ?", "it has a parameter"),
    ] {
        assert_fails_in_one_line(&mut query(&lab, "-o result", sql), cause);
    }
    assert_eq!(lab.read("result"), b"one\n1\n");
}
