//! Joins the runs of two builds by name.
//!
//! A function is its name, whichever library holds it: libraries are renamed and split, and a Java
//! method's depends on how it was compiled. Only the kernel's names are kept apart.

use std::collections::BTreeSet;

use frameperf_profile::Origin;
use rustc_hash::FxHashMap;

use super::aliases::Aliases;
use super::run::{Numbering, Per, Place, Run, Stage};
use super::sides::{Remarks, Sides, all_runs};
use super::stripped::named_on_one_side;
use super::tree::Tree;

pub(super) struct Function {
    pub name: String,
    pub libraries: BTreeSet<String>,
}

pub(super) struct Matched {
    pub functions: Vec<Function>,
    /// For each run, the function that each of its `codes` is.
    pub function_of_code: Vec<Vec<u32>>,
    pub places: Vec<Place>,
    pub tree: Tree,
    /// See [`Tree::outermost`].
    pub outermost: Vec<Option<usize>>,
    pub has_stacks: bool,
    pub aliases: Aliases,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Named {
        name: &'a str,
        is_kernel: bool,
    },
    /// Offsets mean nothing in another build, so a library's unnamed code is one function.
    Unnamed(&'a str),
    WholeLibrary(&'a str),
}

impl Matched {
    pub fn new(sides: Sides, per: Per, remarks: &mut Remarks) -> Self {
        let aliases = Aliases::of(sides);
        if let Some([old, new]) = aliases.renamed_program() {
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
        let (mut tree, mut function_of_code) = (Tree::default(), Vec::new());
        for run in all_runs(sides) {
            let mut functions = Vec::with_capacity(run.codes.len());
            for code in &run.codes {
                let library = aliases.library(code);
                let function = keys
                    .insert_full(match code.name.as_deref() {
                        _ if whole.contains(library) => Key::WholeLibrary(library),
                        Some(name) => Key::Named {
                            name,
                            is_kernel: code.origin == Origin::Kernel,
                        },
                        None => Key::Unnamed(library),
                    })
                    .0 as u32;
                libraries.entry(function).or_default().insert(library);
                functions.push(function);
            }
            let roots: Vec<u32> = (run.places.iter())
                .map(|place| {
                    tree.node(
                        None,
                        places.insert_full(common.place(place, &aliases)).0 as u32,
                    )
                })
                .collect();
            add_run(&mut tree, run, &roots, &functions, has_stacks);
            function_of_code.push(functions);
        }
        let functions: Vec<_> = (0..)
            .zip(&keys)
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
            function_of_code,
            places: places.into_iter().collect(),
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
