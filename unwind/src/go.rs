//! Rules for Go's functions, from the frame sizes in its own table.

use frameperf_symbols::GoFunction;

use crate::machine::Machine;
use crate::rule::{Recovery, Rule};

/// These go on on a stack whose callers are not in the copy. From Go 1.17 a flag says so too.
const SWITCHES: [&[u8]; 5] = [
    b"asmcgocall",
    b"cgocallback",
    b"gogo",
    b"morestack",
    b"systemstack",
];
/// The runtime fakes calls of these, and where there is a link register it adds to their frames.
const INJECTED: [&[u8]; 2] = [b"asyncPreempt", b"sigpanic"];

/// `None` where the caller cannot be told.
pub(crate) fn rule(
    function: GoFunction,
    machine: &Machine,
    address: u64,
    is_interrupted: bool,
) -> Option<Rule> {
    let name = function
        .name()
        .strip_prefix(b"runtime.")
        .unwrap_or_default();
    // It has put its goroutine aside, and begins the scheduler's stack anew.
    if name == b"mcall" && !is_interrupted {
        return Some(Rule::entry(machine));
    }
    let is_injected = machine.link.is_some() && INJECTED.contains(&name);
    if function.writes_stack_pointer() || SWITCHES.contains(&name) || is_injected {
        return None;
    }
    let size = i64::from(function.frame_size(address)?);
    let mut rule = Rule::bare(machine, size + machine.pushed_by_call());
    // A frame has the link register at its bottom.
    let link = machine.link.filter(|_| size > 0);
    (rule.recoveries).extend(link.map(|link| (link, Recovery::AtCfa(-size))));
    Some(rule)
}
