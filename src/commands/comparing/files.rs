//! The recordings or dumps that the names of one side stand for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::commands::app::series;
use crate::input::{DUMP_EXTENSIONS, has_extension};
use crate::messages;

pub fn of_side(names: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for name in names {
        files.extend(expand(name)?);
    }
    let mut seen = HashSet::new();
    for file in &files {
        // It would pass for two runs that agree perfectly.
        ensure!(
            seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())),
            "{} is named twice on one side; name each run once",
            file.display()
        );
    }
    Ok(files)
}

fn expand(name: &Path) -> Result<Vec<PathBuf>> {
    // `perf record --threads` writes one recording as a folder.
    if name.is_dir() && !name.join("data").is_file() {
        return in_folder(name);
    }
    let series = series::existing(name);
    if series.is_empty() {
        return Ok(vec![name.to_owned()]);
    }
    if name.exists() {
        messages::note(format_args!(
            "reading {}, and not the series from {}; list a series' files with --vs",
            name.display(),
            series[0].display()
        ));
        return Ok(vec![name.to_owned()]);
    }
    Ok(series)
}

fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| {
        let paths = entries.map(|entry| Ok(entry?.path()));
        paths.collect::<Result<Vec<_>, _>>()
    });
    let mut files = entries.with_context(|| format!("cannot list {}", folder.display()))?;
    files.retain(|path| path.is_file());
    match files.iter().any(|path| has_extension(path, &["data"])) {
        true => files.retain(|path| has_extension(path, &["data"])),
        false => files.retain(|path| has_extension(path, &DUMP_EXTENSIONS)),
    }
    ensure!(
        !files.is_empty(),
        "{} holds no *.data file and no dump (*.{}); name the files, or their folder",
        folder.display(),
        DUMP_EXTENSIONS.join(", *.")
    );
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_file_a_series_or_a_folder() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for name in [
            "a-10.data",
            "a-2.data",
            "a-2.data.old",
            "b.data",
            "b-1.data",
        ] {
            std::fs::write(path(name), "").unwrap();
        }
        let side = |name: &str| of_side(&[path(name)]).unwrap();
        assert_eq!(side("a.data"), [path("a-2.data"), path("a-10.data")]);
        assert_eq!(side("b.data"), [path("b.data")]);
        assert_eq!(side("missing.data"), [path("missing.data")]);
        assert_eq!(side("").len(), 4);
        std::fs::write(path("data"), "").unwrap();
        assert_eq!(side(""), [path("")]);
        let twice = of_side(&[path("a.data"), path("a-2.data")]).unwrap_err();
        assert!(twice.to_string().contains("a-2.data is named twice"));
    }
}
