//! The functions of a stack, and which of them are only tools in their callers' hands.

use frameperf_profile::{Function, Id, Origin, Profile, Stack};
use rustc_hash::{FxHashMap, FxHashSet};

/// Names that tell how time was spent, and not on what.
const PRIMITIVES: [&str; 14] = [
    "memcpy",
    "memmove",
    "memset",
    "memcmp",
    "memchr",
    "strlen",
    "strcmp",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "operator new",
    "operator delete",
    "syscall",
];

/// The distinct functions of each stack, from the root, worked out once.
pub struct Calls<'a> {
    profile: &'a Profile,
    known: FxHashMap<Id<Stack>, Box<[Id<Function>]>>,
}

impl<'a> Calls<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            known: FxHashMap::default(),
        }
    }

    pub fn of(&mut self, stack: Id<Stack>) -> &[Id<Function>] {
        let profile = self.profile;
        self.known.entry(stack).or_insert_with(|| {
            let mut functions: Vec<_> = profile
                .walk(stack)
                .map(|it| profile.locations[it].function)
                .collect();
            functions.reverse();
            let mut seen = FxHashSet::default();
            functions.retain(|&function| seen.insert(function));
            functions.into()
        })
    }
}

/// Whether `callee` tells only how `caller` spent its time.
pub fn is_tool_of(profile: &Profile, callee: Id<Function>, caller: Id<Function>) -> bool {
    let origin = |id| profile.libraries[profile.functions[id].library].origin;
    let function = &profile.functions[callee];
    let is_primitive = |primitive: &&str| {
        let rest = function
            .name()
            .trim_start_matches('_')
            .strip_prefix(primitive);
        let is_variant = |rest: &str| rest.starts_with('_') && origin(callee) != Origin::App;
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.starts_with(['(', '[', '@']) || is_variant(rest)
        })
    };
    PRIMITIVES.iter().any(is_primitive)
        || match origin(callee) {
            Origin::Kernel => origin(caller) != Origin::Kernel,
            Origin::System => matches!(origin(caller), Origin::App | Origin::Jit),
            _ => false,
        }
}
