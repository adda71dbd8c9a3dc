//! simpleperf's scripts have long flags with one dash, which clap would read as several short ones.

use std::ffi::OsString;

const CACHE: &[(&str, &str)] = &[("-lib", "--lib")];
const APP: &[(&str, &str)] = &[
    ("-lib", "--native_lib_dir"),
    ("-np", "--native_program"),
    ("-nb", "--skip_collect_binaries"),
    ("-cmd", "--cmd"),
];

pub fn respell(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let command = arguments.iter().skip(1).find(|it| *it != "--no-pager");
    let spellings = match command.and_then(|command| command.to_str()) {
        Some("cache") => CACHE,
        Some("app") => APP,
        _ => return arguments,
    };
    for argument in &mut arguments {
        let Some(text) = argument.to_str() else {
            continue;
        };
        let (flag, value) = text.split_at(text.find('=').unwrap_or(text.len()));
        if let Some((_, long)) = spellings.iter().find(|(short, _)| *short == flag) {
            *argument = format!("{long}{value}").into();
        }
    }
    arguments
}
