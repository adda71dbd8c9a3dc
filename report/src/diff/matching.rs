//! Joins the runs of two builds by name.
//!
//! A function is its name, whichever library holds it: libraries are renamed and split, and a Java
//! method's depends on how it was compiled. Only the kernel's names are kept apart.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::run::{Code, Numbering, Place, Run, Stage};
use super::stripped::named_on_one_side;
use super::tree::Tree;
use super::{Per, Remarks, Sides, all_runs, names};
use crate::profile::Origin;

pub(super) struct Function {
    pub name: String,
    pub libraries: BTreeSet<String>,
}

pub(super) struct Matched {
    pub functions: Vec<Function>,
    pub places: Vec<Place>,
    pub tree: Tree,
    /// See [`Tree::outermost`].
    pub outermost: Vec<Option<usize>>,
    pub has_stacks: bool,
    pub aliases: Aliases,
}

pub(super) struct Aliases {
    /// What a renamed program was called before, and after.
    thread: Option<[String; 2]>,
    library: Option<[String; 2]>,
    /// For each family of threads, the name that all of them have, if there is one.
    spellings: FxHashMap<String, Option<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Named {
        name: &'a str,
        is_kernel: bool,
    },
    /// Offsets mean nothing in another build, so all that a library's symbols miss is one.
    Unnamed(&'a str),
    WholeLibrary(&'a str),
}

impl Matched {
    pub fn new(sides: Sides, per: Per, remarks: &mut Remarks) -> Self {
        let aliases = Aliases::of(sides);
        if let Some([old, new]) = aliases.library.as_ref().or(aliases.thread.as_ref()) {
            (remarks.notes).push(format!("taking '{old}' and '{new}' for one program"));
        }
        let has_stacks = all_runs(sides).all(Run::has_stacks);
        if !has_stacks && all_runs(sides).any(Run::has_stacks) {
            let text = "only own time is compared, since some runs have no call graphs; record all with -g";
            remarks.warnings.push(text.to_owned());
        }
        let whole = named_on_one_side(sides, &aliases, remarks);
        let common = Common::of(sides, per);

        let (mut keys, mut places) = (Numbering::default(), Numbering::default());
        let mut libraries: FxHashMap<u32, BTreeSet<&str>> = FxHashMap::default();
        let mut tree = Tree::default();
        for run in all_runs(sides) {
            let mut functions = Vec::with_capacity(run.codes.len());
            for code in &run.codes {
                let library = aliases.library(code);
                let function = keys.number(match code.name.as_deref() {
                    _ if whole.contains(library) => Key::WholeLibrary(library),
                    Some(name) => Key::Named {
                        name,
                        is_kernel: code.origin == Origin::Kernel,
                    },
                    None => Key::Unnamed(library),
                });
                libraries.entry(function).or_default().insert(library);
                functions.push(function);
            }
            let roots: Vec<u32> = (run.places.iter())
                .map(|place| tree.node(None, places.number(common.place(place, &aliases))))
                .collect();
            add_run(&mut tree, run, &roots, &functions, has_stacks);
        }
        let functions: Vec<_> = (0..)
            .zip(&keys.all)
            .map(|(number, key)| Function {
                name: match key {
                    Key::Named { name, .. } => (*name).to_owned(),
                    Key::Unnamed(library) => format!("[unnamed in {library}]"),
                    Key::WholeLibrary(library) => format!("[all of {library}]"),
                },
                libraries: libraries[&number].iter().map(|&it| it.into()).collect(),
            })
            .collect();
        Self {
            outermost: tree.outermost(functions.len()),
            functions,
            places: places.all,
            tree,
            has_stacks,
            aliases,
        }
    }
}

fn add_run(tree: &mut Tree, run: &Run, roots: &[u32], functions: &[u32], has_stacks: bool) {
    let mut known: FxHashMap<(u32, u32), u32> = FxHashMap::default();
    let (mut sums, mut unknown) = (Vec::with_capacity(run.cells.len()), Vec::new());
    for cell in &run.cells {
        let root = roots[cell.place as usize];
        let (mut node, mut next) = (root, Some(cell.stack));
        while let Some(stack) = next {
            if let Some(&found) = known.get(&(root, stack)) {
                node = found;
                break;
            }
            unknown.push(stack);
            next = run.stacks[stack as usize].0.filter(|_| has_stacks);
        }
        while let Some(stack) = unknown.pop() {
            node = tree.node(Some(node), functions[run.stacks[stack as usize].1 as usize]);
            known.insert((root, stack), node);
        }
        sums.push((node, cell.sum));
    }
    tree.sums.push(sums);
}

impl Aliases {
    fn of(sides: Sides) -> Self {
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

/// What both sides can tell apart. A marker that one of them lacks must not look like a move.
struct Common<'a> {
    sections: BTreeSet<&'a str>,
    has_stages: bool,
    /// Per second or per frame, the first frames' part depends on the length of the run.
    has_first_frames: bool,
}

impl<'a> Common<'a> {
    fn of(sides: Sides<'a>, per: Per) -> Self {
        let [before, after]: [BTreeSet<&str>; 2] = sides.map(|runs| {
            let names = runs.iter().flat_map(|run| run.timed.sections.keys());
            names.map(String::as_str).collect()
        });
        Self {
            sections: &before & &after,
            has_stages: all_runs(sides).all(|run| run.timed.has_frames),
            has_first_frames: per == Per::Run,
        }
    }

    fn place(&self, place: &Place, aliases: &Aliases) -> Place {
        Place {
            thread: aliases.thread(&place.thread).to_owned(),
            section: (place.section.clone()).filter(|it| self.sections.contains(it.as_str())),
            stage: match place.stage {
                stage if !self.has_stages || stage == Stage::NoFrameYet => Stage::NoFrameYet,
                stage if self.has_first_frames => stage,
                _ => Stage::AnyFrames,
            },
        }
    }
}
