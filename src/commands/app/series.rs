//! The files of `--repeat`: `perf.data` gives `perf-1.data`, `perf-2.data` and so on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

/// Fails if any file of an earlier series is there, since the two would later be taken for one.
pub fn name_files(output: &Path, count: u32) -> Result<Vec<PathBuf>> {
    if let Some(earlier) = existing(output).first() {
        bail!(
            "{} is from an earlier series; remove that series, or name this one with -o",
            earlier.display()
        );
    }
    Ok((1..=count).map(|it| numbered(output, it)).collect())
}

/// The files of a series that are there, in order.
pub fn existing(output: &Path) -> Vec<PathBuf> {
    let folder = Path::new(".").join(output.parent().unwrap_or(Path::new("")));
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| {
        let name = entry.file_name();
        let text = name.to_string_lossy();
        let mut numbers = text.split(['-', '.']).filter_map(|it| it.parse().ok());
        numbers.find(|&it| numbered(output, it).file_name() == Some(&name))
    });
    let numbers: BTreeSet<u32> = numbers.collect();
    numbers.into_iter().map(|it| numbered(output, it)).collect()
}

fn numbered(output: &Path, number: u32) -> PathBuf {
    let mut name = output.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    if let Some(extension) = output.extension() {
        name.push(".");
        name.push(extension);
    }
    output.with_file_name(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_of_the_same_series_is_in_the_way() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for name in ["v1.2.data", "v1.2-old.data", "v1.3-7.data"] {
            std::fs::write(path(name), "").unwrap();
        }
        let files = name_files(&path("v1.2.data"), 2).unwrap();
        assert_eq!(files, [path("v1.2-1.data"), path("v1.2-2.data")]);
        let error = name_files(&path("v1.3.data"), 2).unwrap_err();
        assert!(error.to_string().contains("v1.3-7.data is from"), "{error}");
    }
}
