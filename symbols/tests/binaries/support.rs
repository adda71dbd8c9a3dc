//! A temporary folder in which a test builds and changes binaries.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use frameperf_symbols::Binary;
use frameperf_testkit::{has_tools, run};
use tempfile::TempDir;

pub const LIBRARY: &str = "
    extern int puts(const char *), atoi(const char *);
    static __attribute__((noinline)) int hidden(const char *text) { return puts(text) * 3; }
    int exported(const char *text) { return hidden(text) + atoi(text); }
";

pub struct Workshop(TempDir);

impl Workshop {
    /// Holds [`LIBRARY`] as `lib.c`. `None` if gcc, binutils or one of `tools` is missing.
    pub fn with(tools: &[&str]) -> Option<Workshop> {
        (has_tools(&["gcc", "nm", "objcopy"]) && has_tools(tools)).then(|| {
            let shop = Workshop(TempDir::new().unwrap());
            shop.write("lib.c", LIBRARY);
            shop
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// Runs a shell script in the folder, and returns its output.
    pub fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        run(shell.args(["-ec", script]).current_dir(self.0.path()))
    }

    pub fn open(&self, name: &str) -> Binary {
        Binary::open(&self.path(name)).unwrap()
    }

    /// The address, size and name of each function with a size, according to `nm`.
    pub fn functions(&self, file: &str) -> Vec<(u64, u64, String)> {
        let parse = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [address, size, "t" | "T" | "W", name] => Some((hex(address), hex(size), name.into())),
            _ => None,
        };
        let listing = self.sh(&format!("nm -S --defined-only {file}"));
        listing.lines().filter_map(parse).collect()
    }

    pub fn address(&self, file: &str, symbol: &str) -> u64 {
        hex(self
            .sh(&format!(
                "nm {file} | awk '$3 == \"{symbol}\" {{ print $1 }}'"
            ))
            .trim())
    }
}

pub fn hex(digits: &str) -> u64 {
    u64::from_str_radix(digits, 16).unwrap()
}

pub fn name_at(binary: &Binary, address: u64) -> Option<&str> {
    Some(str::from_utf8(binary.symbols().find(address)?.name).unwrap())
}
