//! Matches a renamed program, and threads whose names differ only in their numbers.

use std::collections::BTreeSet;

use frameperf_profile::Origin;
use rustc_hash::FxHashMap;

use super::names;
use super::run::Code;
use super::sides::{Sides, all_runs};

pub(super) struct Aliases {
    /// What a renamed program was called before, and after.
    thread: Option<[String; 2]>,
    library: Option<[String; 2]>,
    /// For each family of threads, the name that all of them have, if there is one.
    spellings: FxHashMap<String, Option<String>>,
}

impl Aliases {
    pub fn of(sides: Sides) -> Self {
        let threads: [BTreeSet<&String>; 2] = sides.map(|runs| {
            let places = runs.iter().flat_map(|run| &run.places);
            places.map(|place| &place.thread).collect()
        });
        let thread = match sides.map(|runs| runs[0].main_thread.clone()) {
            [Some(old), Some(new)] if !threads[1].contains(&old) && !threads[0].contains(&new) => {
                Some([old, new]).filter(|[old, new]| old != new)
            }
            _ => None,
        };
        // A program's main thread is named after it, unless it chose otherwise.
        let programs = sides.map(|runs| {
            let main = runs[0].main_thread.as_ref()?;
            let is_program = |it: &&Code| {
                it.origin != Origin::Kernel && names::thread(&it.library).starts_with(main)
            };
            Some(runs[0].codes.iter().find(is_program)?.library.clone())
        });
        let has = |side: usize, name: &String| {
            (sides[side].iter().flat_map(|run| &run.codes)).any(|it| it.library == *name)
        };
        let library = match programs {
            [Some(old), Some(new)] if !has(1, &old) && !has(0, &new) => Some([old, new]),
            _ => None,
        };
        let mut spellings = FxHashMap::default();
        for name in all_runs(sides).flat_map(|run| &run.thread_names) {
            let only = spellings.entry(names::thread(name));
            only.or_insert_with(|| Some(name.clone()))
                .take_if(|it| it != name);
        }
        Self {
            thread,
            library,
            spellings,
        }
    }

    /// The program's names before and after, if they differ.
    pub fn renamed_program(&self) -> Option<&[String; 2]> {
        self.library.as_ref().or(self.thread.as_ref())
    }

    pub fn thread<'a>(&'a self, name: &'a str) -> &'a str {
        let family = renamed(&self.thread, name);
        let only = self.spellings.get(family).and_then(Option::as_deref);
        only.unwrap_or(family)
    }

    pub fn library<'a>(&'a self, code: &'a Code) -> &'a str {
        renamed(&self.library, &code.library)
    }
}

fn renamed<'a>(alias: &'a Option<[String; 2]>, name: &'a str) -> &'a str {
    match alias {
        Some([old, new]) if old == name => new,
        _ => name,
    }
}
