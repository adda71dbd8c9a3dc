//! The names of the kernel's generic events, and their (type, config) numbers.

use crate::attr::{Attr, AttrFlag};

pub const HARDWARE: u32 = 0;
pub const SOFTWARE: u32 = 1;
pub const TRACEPOINT: u32 = 2;
pub const CACHE: u32 = 3;
pub const RAW: u32 = 4;

// In each table, an entry's position is its number.
const HARDWARE_EVENTS: [&str; 10] = [
    "cpu-cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branch-instructions",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];
const SOFTWARE_EVENTS: [&str; 10] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
];
const CACHES: [&str; 7] = [
    "L1-dcache",
    "L1-icache",
    "LLC",
    "dTLB",
    "iTLB",
    "branch",
    "node",
];
const CACHE_OPERATIONS: [(&str, &str); 3] = [
    ("loads", "load-misses"),
    ("stores", "store-misses"),
    ("prefetches", "prefetch-misses"),
];

const ALIASES: [(&str, &str); 7] = [
    ("cycles", "cpu-cycles"),
    ("branches", "branch-instructions"),
    ("idle-cycles-frontend", "stalled-cycles-frontend"),
    ("idle-cycles-backend", "stalled-cycles-backend"),
    ("faults", "page-faults"),
    ("cs", "context-switches"),
    ("migrations", "cpu-migrations"),
];

/// Every generic event, as (name, type, config).
pub fn all() -> Vec<(String, u32, u64)> {
    let mut events = Vec::new();
    for (kind, names) in [(HARDWARE, HARDWARE_EVENTS), (SOFTWARE, SOFTWARE_EVENTS)] {
        for (config, name) in (0..).zip(names) {
            events.push((name.to_owned(), kind, config));
        }
    }
    for (cache, name) in (0..).zip(CACHES) {
        for (operation, (accesses, misses)) in (0..).zip(CACHE_OPERATIONS) {
            let config = cache | operation << 8;
            events.push((format!("{name}-{accesses}"), CACHE, config));
            events.push((format!("{name}-{misses}"), CACHE, config | 1 << 16));
        }
    }
    events
}

/// The (type, config) of a name without modifiers. perf's short names are known too.
pub fn lookup(name: &str) -> Option<(u32, u64)> {
    let alias = ALIASES.iter().find(|(alias, _)| *alias == name);
    let name = alias.map_or(name, |(_, full)| full);
    let (_, kind, config) = all().into_iter().find(|event| event.0 == name)?;
    Some((kind, config))
}

pub fn name_of(kind: u32, config: u64) -> Option<String> {
    let found = all()
        .into_iter()
        .find(|event| (event.1, event.2) == (kind, config));
    found.map(|event| event.0)
}

/// An event's name with the `:u` or `:k` that its attr implies. `known` is the name without it.
pub(crate) fn describe(attr: &Attr, known: Option<&str>) -> String {
    let (kind, config) = (attr.kind(), attr.config());
    let name = known.map(str::to_owned).or_else(|| name_of(kind, config));
    let name = name.unwrap_or_else(|| match kind {
        RAW => format!("r{config:x}"),
        TRACEPOINT => format!("tracepoint-{config}"),
        _ => format!("type-{kind}-config-{config:#x}"),
    });
    let excluded = [AttrFlag::ExcludeKernel, AttrFlag::ExcludeUser].map(|it| attr.flag(it));
    match excluded {
        [true, false] => name + ":u",
        [false, true] => name + ":k",
        _ => name,
    }
}
