//! Reads folded stacks: lines of `thread;root;…;leaf WEIGHT`.

use std::fs;

/// The functions in which the C library and its loader start a process or a thread.
const ENTRY_POINTS: &[&str] = &[
    "_start",
    "_dl_start_user",
    "clone",
    "clone3",
    "thread_start",
];

/// The loader's start-up code is a few instructions long.
const LOADER_ENTRY_BYTES: u64 = 128;

#[derive(Clone, Debug)]
pub struct Stack {
    pub thread: String,
    /// From the root to the leaf.
    pub frames: Vec<String>,
    pub weight: u64,
}

impl Stack {
    pub fn leaf(&self) -> &str {
        self.frames.last().map_or("", String::as_str)
    }

    pub fn has(&self, function: &str) -> bool {
        self.frames.iter().any(|frame| frame == function)
    }

    /// Whether each of `functions` directly calls the next, somewhere in the stack.
    pub fn has_calls(&self, functions: &[&str]) -> bool {
        self.frames
            .windows(functions.len())
            .any(|run| run == functions)
    }

    /// Whether the root is an entry point. Judged by name, not by what the recorder claims.
    pub fn is_whole(&self) -> bool {
        // On 32-bit ARM, glibc's symbol for `clone` ends before the code that calls `start_thread`.
        if matches!(&self.frames[..], [root, next, ..] if root.contains("[+") && next == "start_thread")
        {
            return true;
        }
        self.frames.first().is_some_and(|root| {
            let name = root.trim_start_matches("__GI_").trim_start_matches("__");
            ENTRY_POINTS.contains(&name) || is_unnamed_loader_entry(root).unwrap_or(false)
        })
    }
}

/// Recognises `ld-linux….so[+offset]` at the entry point of this machine's stripped loader.
fn is_unnamed_loader_entry(frame: &str) -> Option<bool> {
    let (file, offset) = frame.strip_suffix(']')?.split_once("[+")?;
    if !file.starts_with("ld-") {
        return None;
    }
    let offset = u64::from_str_radix(offset.trim_start_matches("0x"), 16).ok()?;
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let path = maps.split_whitespace().find(|word| word.ends_with(file))?;
    let entry = u64::from_le_bytes(fs::read(path).ok()?.get(24..32)?.try_into().ok()?);
    Some((entry..entry + LOADER_ENTRY_BYTES).contains(&offset))
}

#[derive(Clone, Debug)]
pub struct Folded {
    pub stacks: Vec<Stack>,
}

impl Folded {
    pub fn parse(text: &str) -> Folded {
        let parse_line = |line: &str| {
            let (names, weight) = line.rsplit_once(' ')?;
            let mut names = names.split(';').map(str::to_owned);
            Some(Stack {
                thread: names.next()?,
                frames: names.collect(),
                weight: weight.parse().ok()?,
            })
        };
        let stacks = text
            .lines()
            .map(|line| parse_line(line).unwrap_or_else(|| panic!("not a folded stack: {line}")));
        Folded {
            stacks: stacks.collect(),
        }
    }

    pub fn total(&self) -> u64 {
        self.weight(|_| true)
    }

    pub fn weight(&self, matches: impl Fn(&Stack) -> bool) -> u64 {
        let matching = self.stacks.iter().filter(|stack| matches(stack));
        matching.map(|stack| stack.weight).sum()
    }

    /// The matching stacks' part of the total, from 0 to 1.
    pub fn share(&self, matches: impl Fn(&Stack) -> bool) -> f64 {
        self.weight(matches) as f64 / self.total() as f64
    }

    pub fn filter(&self, matches: impl Fn(&Stack) -> bool) -> Folded {
        let matching = self.stacks.iter().filter(|stack| matches(stack));
        Folded {
            stacks: matching.cloned().collect(),
        }
    }
}
