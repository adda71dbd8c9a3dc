//! Compiles the programs in `testdata/workloads`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::surroundings::{has_tools, run, workspace_root};

/// One way to build a program from `testdata/workloads`.
#[derive(Clone, Debug)]
pub struct Workload {
    source: PathBuf,
    name: String,
    compiler: String,
    flags: Vec<String>,
}

impl Workload {
    /// An optimised build of `file` by gcc, g++ or rustc, named as the file without its extension.
    pub fn new(file: &str) -> Workload {
        let (name, extension) = file.rsplit_once('.').expect("a source file's name");
        let (compiler, flags) = match extension {
            "rs" => ("rustc", "-O --edition=2024"),
            "cpp" => ("g++", "-O2 -std=c++17 -pthread"),
            _ => ("gcc", "-O2 -pthread"),
        };
        let workload = Workload {
            source: Workload::source(file),
            name: name.to_owned(),
            compiler: compiler.to_owned(),
            flags: Vec::new(),
        };
        workload.flags(flags)
    }

    /// The path of a workload's source file.
    pub fn source(file: &str) -> PathBuf {
        workspace_root().join("testdata/workloads").join(file)
    }

    pub fn compiler(mut self, compiler: &str) -> Workload {
        self.compiler = compiler.to_owned();
        self
    }

    /// Adds flags, separated by spaces. They follow the default ones, and so overrule them.
    pub fn flags(mut self, flags: &str) -> Workload {
        self.flags
            .extend(flags.split_whitespace().map(str::to_owned));
        self
    }

    /// Sets the name of the built file.
    pub fn named(mut self, name: &str) -> Workload {
        self.name = name.to_owned();
        self
    }

    /// Builds the program in `directory`. `None` means a missing tool: see [`crate::skip`].
    pub fn build(&self, directory: &Path) -> Option<PathBuf> {
        let mut tools = vec![self.compiler.as_str()];
        if self.flags.iter().any(|flag| flag == "-fuse-ld=lld") {
            tools.push("ld.lld");
        }
        if !has_tools(&tools) {
            return None;
        }
        let program = directory.join(&self.name);
        let mut compile = Command::new(&self.compiler);
        compile.arg(&self.source).args(&self.flags);
        run(compile.arg("-o").arg(&program));
        Some(program)
    }
}
