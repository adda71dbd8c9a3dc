//! Text reports, line for line.

use super::{Recordings, assert_same_lines, names};

/// A heading, a row or a branch, with the names that stand under it.
struct Node {
    column: usize,
    /// Neighbours that agree in this may come in any order.
    share: String,
    text: String,
}

fn nodes(report: &str, comparable: fn(&str) -> String) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::new();
    for line in report.lines() {
        let text = line.trim_start_matches([' ', '|']);
        let column = line.len() - text.len();
        let (share, text) = if text.is_empty() {
            continue;
        } else if column == 0 {
            let mut cells: Vec<_> = line.split("  ").map(str::trim).collect();
            cells.retain(|cell| !cell.is_empty());
            let (symbol, others) = cells.split_last().unwrap();
            let text = format!("{} {}", others.join(" "), comparable(symbol));
            (cells[0], text)
        } else if text.starts_with("--") {
            let (share, name) = text.split_once(' ').unwrap();
            (share, format!("{share} {}", comparable(name)))
        } else {
            nodes.last_mut().unwrap().text += &format!(" / {}", comparable(text));
            continue;
        };
        let share = share.to_owned();
        nodes.push(Node {
            column,
            share,
            text,
        });
    }
    nodes
}

/// The lines of a forest, with tied neighbours in the order of their text.
fn with_ties_sorted(mut forest: &[Node]) -> Vec<String> {
    let mut trees = Vec::new();
    while let Some((root, rest)) = forest.split_first() {
        let size = rest.iter().take_while(|it| it.column > root.column).count();
        let mut lines = vec![format!("{} {}", root.column, root.text)];
        lines.extend(with_ties_sorted(&rest[..size]));
        trees.push((&root.share, lines));
        forest = &rest[size..];
    }
    (trees.chunk_by_mut(|a, b| a.0 == b.0)).for_each(<[_]>::sort);
    trees.into_iter().flat_map(|(_, lines)| lines).collect()
}

#[test]
fn text_reports_match_simpleperfs() {
    let Some(recordings) = Recordings::find() else {
        return;
    };
    let mut files = recordings.list("expected");
    files.retain(|file| file.ends_with(".txt"));
    assert!(!files.is_empty());
    for file in files {
        let (name, kind) = file.split_once('.').unwrap();
        let flags = match kind {
            "default.txt" => "",
            "caller.txt" => "--children -g caller",
            "callee.txt" => "--children -g callee",
            "caller-full.txt" => "--children -g caller --full-callgraph",
            _ => panic!("how was {file} made?"),
        };
        let selection = match name {
            "perf_display_bitmaps" => "--tids 31881 --percent-limit 5",
            _ => "",
        };
        let ours = recordings.output(
            name,
            &format!("report --show-arguments {flags} {selection}"),
        );
        let theirs = recordings.expected(&file);
        assert_same_lines(
            &file,
            &with_ties_sorted(&nodes(&ours, names::ours)),
            &with_ties_sorted(&nodes(&theirs, names::theirs)),
        );
        assert_eq!(ours.lines().count(), theirs.lines().count(), "{file}");
    }
}
