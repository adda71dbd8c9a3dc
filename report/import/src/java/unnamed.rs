//! Gives one name to the dex pcs that lie in no known dex file.
//!
//! The recorder may not have read ART's list of those files. And as the interpreter leaves a
//! method, its unwind rule for the dex pc briefly yields an address on the stack.

use frameperf_profile::{Function, Id, Library, Location, Origin, Profile};
use rustc_hash::FxHashSet;

use super::role::{Role, UNKNOWN_DEX};

const NAME: &str = "[interpreted method]";

pub fn gather(profile: &mut Profile, dex_files: &FxHashSet<String>) {
    let libraries = &profile.libraries;
    let is_art = libraries.map(|it| Role::of_library(it, dex_files) == Role::Runtime);
    if !is_art.contains(&true) {
        return;
    }
    let is_data = libraries.map(|it| it.origin == Origin::Unknown || it.path.starts_with("[stack"));
    let library_at = |location| profile.function_at(location).library.index();
    let dex_pcs = profile.stacks.iter().filter_map(|(_, stack)| {
        let caller = profile.stacks[stack.parent?].location;
        (is_art[library_at(stack.location)] && is_data[library_at(caller)]).then_some(caller)
    });
    let dex_pcs: Vec<Id<Location>> = dex_pcs.collect();
    if dex_pcs.is_empty() {
        return;
    }
    let library = profile.libraries.push(Library {
        path: UNKNOWN_DEX.to_owned(),
        build_id: None,
        origin: Origin::Unknown,
        has_binary: false,
    });
    let function = (profile.functions).push(Function::new(library, NAME.as_bytes(), false));
    for location in dex_pcs {
        profile.locations[location].function = function;
    }
}
