//! A folder for the parsers that take a path.

use std::fs;
use std::path::PathBuf;

use frameperf_import::LoadOptions;
use frameperf_symbols::SearchOptions;
use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(TempDir::new().unwrap())
    }

    pub fn file(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    /// They look for the recorded paths in this folder, and ask no symbol server.
    pub fn load_options(&self) -> LoadOptions {
        LoadOptions {
            search: SearchOptions {
                symfs: Some(self.0.path().join("symfs")),
                ..SearchOptions::default()
            },
            ..LoadOptions::default()
        }
    }
}
