//! The style sheet and the script that a flame graph has beside inferno's.

pub const STYLE: &str = include_str!("style.css");

/// The page's modules that the graph uses too, and what it takes from each.
const SHARED: [(&str, &str); 2] = [
    ("labelForms", include_str!("../html/script/labels.js")),
    ("counted, percent", include_str!("../html/script/format.js")),
];
const OWN: [&str; 5] = [
    include_str!("script/tiles.js"),
    include_str!("script/fitting.js"),
    include_str!("script/search_index.js"),
    include_str!("script/search.js"),
    include_str!("script/main.js"),
];

/// An SVG cannot hold modules, so they become blocks, whose names do not clash with inferno's.
pub fn script() -> String {
    let shared = SHARED.map(|(names, module)| {
        let body = without_module_syntax(module);
        format!("const {{ {names} }} = (() => {{\n{body}return {{ {names} }};\n}})();\n")
    });
    let (shared, own) = (shared.concat(), without_module_syntax(&OWN.concat()));
    format!("\"use strict\";\n{{\n{shared}{own}}}\n")
}

fn without_module_syntax(module: &str) -> String {
    let kept = module.lines().filter(|it| !it.starts_with("import "));
    kept.map(|it| format!("{}\n", it.trim_start_matches("export ")))
        .collect()
}
