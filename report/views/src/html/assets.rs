//! Joins the page's markup, styles and script, which are compiled into the program.

macro_rules! files {
    ($folder:literal, $extension:literal: $($name:literal)*) => {
        &[$(include_str!(concat!($folder, "/", $name, ".", $extension))),*]
    };
}

const STYLES: &[&str] = files!("style", "css": "theme" "layout" "views" "sidebar");

/// Each comes after those whose constants it uses while it loads.
const MODULES: &[&str] = files!("script", "js":
    "dom" "format" "sorted" "columns" "tree" "own_tree" "profile" "state" "steps" "focus" "scope"
    "selection" "places" "branches" "search" "theme" "canvas" "tooltip" "navigation" "ruler"
    "frame_chart" "lane_layout" "path_chart" "lane_chart" "timeline_keys" "timeline" "toolbar"
    "labels" "flame_layout" "flame" "grid" "cells" "function_table" "tree_table" "line_table" "parts"
    "listing" "finding_cards" "frame_panel" "findings" "function_panel" "header" "status" "tabs"
    "search_bar" "switches" "keys" "main"
);

/// What comes before the data, and what after. `title` must be escaped.
pub fn page(title: &str) -> (String, String) {
    let markup = include_str!("page.html");
    let (head, tail) = markup.split_once("<!--data-->").unwrap_or((markup, ""));
    let head = head.replacen("/*style*/", &STYLES.concat(), 1);
    (
        head.replacen("<!--title-->", title, 1),
        tail.replacen("/*script*/", &script(), 1),
    )
}

/// The modules as one. That needs no bundler as long as each import is one line and renames
/// nothing, and no two modules declare the same name, which a browser would refuse.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let lines = lines.filter(|line| !line.starts_with("import "));
    lines
        .flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"])
        .collect()
}
