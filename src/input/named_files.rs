//! Notes the files that the command line names as inputs, also those that are never opened.

use std::path::{Path, PathBuf};

use clap::ArgMatches;
use frameperf_symbols::inputs;

/// The id of every command's `-o`.
const OUTPUT: &str = "output";

pub fn note_named_files(matches: &ArgMatches) {
    inputs::note(Path::new("/dev/stdin"));
    let Some((_, arguments)) = matches.subcommand() else {
        return;
    };
    for id in arguments.ids().filter(|id| *id != OUTPUT) {
        let paths = arguments.try_get_many::<PathBuf>(id.as_str());
        for path in paths.ok().flatten().into_iter().flatten() {
            inputs::note(path);
            // `perf record --threads` writes one recording as a folder of numbered files.
            let parts = (0..).map(|number| path.join(format!("data.{number}")));
            (parts.take_while(|part| part.is_file())).for_each(|part| inputs::note(&part));
        }
    }
}
