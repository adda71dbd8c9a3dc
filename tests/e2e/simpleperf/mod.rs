//! Recordings from Android devices, against what simpleperf prints for them.

mod java;
mod names;
mod tables;
mod trees;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use frameperf_testkit::{run, shared};

use crate::support::Lab;

struct Recordings {
    folder: PathBuf,
    lab: Lab,
}

impl Recordings {
    fn find() -> Option<Self> {
        let folder = shared("recordings")?;
        let lab = Lab::new();
        Some(Self { folder, lab })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.data"))
    }

    fn command(&self, name: &str, arguments: &str) -> Command {
        let mut command = self.lab.frameperf(arguments);
        command.arg("-i").arg(self.path(name));
        command
    }

    fn output(&self, name: &str, arguments: &str) -> String {
        run(&mut self.command(name, arguments))
    }

    fn expected(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join("expected").join(file)).unwrap()
    }

    /// The names of the files in a subfolder.
    fn list(&self, subfolder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.folder.join(subfolder)).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.collect()
    }
}

#[track_caller]
fn assert_same_lines(what: &str, ours: &[String], theirs: &[String]) {
    for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        assert_eq!(ours, theirs, "{what}, line {index}");
    }
    assert_eq!(ours.len(), theirs.len(), "{what}");
}
