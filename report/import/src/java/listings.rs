//! The source lines of the Java methods that a user asked for by name.

use std::collections::BTreeMap;

use frameperf_profile::{FileLine, Likeness, Listing, Place, Profile, SourceLine};

use super::restore::Restored;
use super::role::Role;

/// Replaces the listings that were read before the methods had lines, or their source names.
pub fn add(name: &str, profile: &mut Profile, roles: &[Role], restored: &Restored) {
    let is_wanted = profile.functions.map(|it| Likeness::of(name, it).is_some());
    let file_line = |line: Option<SourceLine>| {
        line.map(|it| FileLine {
            file: profile.source_files[it.file].clone(),
            number: it.line,
        })
    };
    let mut listings: BTreeMap<_, Listing> = BTreeMap::new();
    for (id, outer) in profile.locations.iter().filter(|it| !it.1.is_inlined) {
        let inlined = restored.inlined.get(&id).into_iter().flatten();
        let calls = Vec::from_iter(inlined.map(|&it| &profile.locations[it]).chain([outer]));
        for (depth, call) in calls.iter().enumerate() {
            let index = call.function.index();
            let is_listed = is_wanted[index] && roles[index].is_method();
            let Some(line) = file_line(call.line.filter(|_| is_listed)) else {
                continue;
            };
            let empty = || profile.empty_listing(call.function);
            let listing = listings.entry(call.function).or_insert_with(empty);
            if listing.compiled_sources.of(&line.file).is_empty() {
                for compiled in profile.compiled_sources.of(&line.file) {
                    listing.compiled_sources.add(&line.file, compiled.clone());
                }
            }
            let innermost = calls[..depth].first().map(|it| {
                let name = profile.functions[it.function].name().to_owned();
                (name, file_line(it.line))
            });
            let place = Place {
                line: Some(line),
                inlined: innermost,
            };
            // A method that is inlined into itself counts at its innermost call.
            listing.places.entry(call.address).or_insert(place);
        }
    }
    for (function, mut listing) in listings {
        let earlier = profile
            .listings
            .iter()
            .position(|it| it.owner == listing.owner);
        let earlier = earlier.map(|index| profile.listings.remove(index));
        match (roles[function.index()], earlier) {
            // An oat file has the machine code of a method that kept its name.
            (Role::Compiled, Some(mut earlier)) if !earlier.instructions.is_empty() => {
                earlier.places.append(&mut listing.places);
                listing = Listing {
                    compiled_sources: listing.compiled_sources,
                    source_gaps: Vec::new(),
                    ..earlier
                };
            }
            (role, _) => listing.disassembly_gaps.push(match role {
                Role::Interpreted => "no disassembly: this is dex bytecode, which annotate does not decode",
                _ => "no disassembly: annotate shows only the source of this compiled Java method",
            }.to_owned()),
        }
        profile.listings.push(listing);
    }
}
