//! Gives a process's anonymous code the names that its JIT compiler announced.
//!
//! Functions are sorted into layers in which none overlap. The first layer names all of the
//! process's anonymous memory; a function that reuses an address lies in a higher one, and is
//! mapped over its forerunner when its time comes.

use std::collections::VecDeque;

use frameperf_perfdata::Mmap;
use frameperf_symbols::{JitFunction, JitReader, SymbolTable};
use frameperf_unwind::{AddressSpace, Mapping};
use rustc_hash::FxHashMap;

use crate::images::{ImageId, Images};
use crate::jit_sources::JitSources;

type Space = AddressSpace<ImageId>;

#[derive(Default)]
struct Program {
    /// When it began, or 0 if it did before the recording.
    since: u64,
    has_searched: bool,
    first_layer: Option<ImageId>,
    /// The functions of higher layers, in order of arrival.
    coming: VecDeque<(u64, Mapping<ImageId>)>,
    arrived: Space,
}

pub struct Jit<'a> {
    pub sources: JitSources<'a>,
    programs: FxHashMap<u32, Program>,
}

impl<'a> Jit<'a> {
    pub fn new(sources: JitSources<'a>) -> Self {
        Self {
            sources,
            programs: FxHashMap::default(),
        }
    }

    /// The process was forked, or runs a new program.
    pub fn begin(&mut self, pid: u32, since: u64) {
        let program = Program {
            since,
            ..Program::default()
        };
        self.programs.insert(pid, program);
    }

    /// The mappings to lay over `space`, which has just gained `mmap`.
    pub fn after_mmap(
        &mut self,
        mmap: &Mmap,
        space: &Space,
        images: &mut Images,
    ) -> Vec<Mapping<ImageId>> {
        let is_dump = JitReader::is_dump_path(mmap.path);
        let new = space.find(mmap.start);
        let new = new.filter(|it| images.get(it.value).is_anonymous());
        if !is_dump && new.is_none() {
            return Vec::new();
        }
        let program = self.programs.entry(mmap.pid).or_default();
        if is_dump || !program.has_searched {
            program.has_searched = true;
            let dump = is_dump.then_some(mmap);
            if let Some(functions) = self.sources.read(mmap.pid, program.since, dump) {
                program.arrange(self.sources.in_order(mmap.pid, functions), images);
            }
        }
        let program = &self.programs[&mmap.pid];
        if !is_dump {
            return new.into_iter().flat_map(|it| program.cover(it)).collect();
        }
        let anonymous = space
            .iter()
            .filter(|it| images.get(it.value).is_anonymous());
        anonymous.flat_map(|it| program.cover(it)).collect()
    }

    /// The mappings to lay over a forked child's: its parent's names are not its own.
    pub fn after_fork(space: &Space, images: &mut Images) -> Vec<Mapping<ImageId>> {
        let is_named = |it: &&Mapping<ImageId>| images.get(it.value).is_generated();
        let mut named: Vec<_> = space.iter().filter(is_named).cloned().collect();
        for mapping in &mut named {
            mapping.value = images.anonymous();
        }
        named
    }

    /// The next function that has replaced another by `time`.
    pub fn take_due(&mut self, pid: u32, time: u64) -> Option<Mapping<ImageId>> {
        let program = self.programs.get_mut(&pid)?;
        program.coming.front().filter(|next| next.0 <= time)?;
        let (_, function) = program.coming.pop_front()?;
        program.arrived.insert(function.clone());
        Some(function)
    }
}

impl Program {
    fn arrange(&mut self, functions: Vec<JitFunction>, images: &mut Images) {
        let mut top = AddressSpace::<usize>::default();
        let mut layers = vec![Vec::new()];
        let mut later = Vec::new();
        for function in &functions {
            let (start, end) = (function.address, function.end());
            let below = overlapping(&top, start, end);
            let layer = below.map(|it| it.value + 1).max().unwrap_or(0);
            top.insert(mapping(start, end, layer));
            layers.resize(layers.len().max(layer + 1), Vec::new());
            layers[layer].push((start, function.size, &function.name[..]));
            later.extend((layer > 0).then_some((function, layer)));
        }
        let add = |it: Vec<_>| images.add_generated(SymbolTable::from_symbols(it.into_iter()));
        let layers: Vec<_> = layers.into_iter().map(add).collect();
        self.first_layer = Some(layers[0]);
        self.arrived = Space::default();
        self.coming = (later.into_iter())
            .map(|(it, layer)| (it.time, mapping(it.address, it.end(), layers[layer])))
            .collect();
    }

    /// What names the stretch of `anonymous` now, from the bottom up.
    fn cover(&self, anonymous: &Mapping<ImageId>) -> impl Iterator<Item = Mapping<ImageId>> {
        let (start, end) = (anonymous.start, anonymous.end);
        let first = self.first_layer.map(|layer| mapping(start, end, layer));
        let higher = overlapping(&self.arrived, start, end);
        let higher = higher.map(move |it| mapping(it.start.max(start), it.end.min(end), it.value));
        first.into_iter().chain(higher)
    }
}

fn mapping<T>(start: u64, end: u64, value: T) -> Mapping<T> {
    Mapping {
        start,
        end,
        file_offset: 0,
        value,
    }
}

fn overlapping<T>(
    space: &AddressSpace<T>,
    start: u64,
    end: u64,
) -> impl Iterator<Item = &Mapping<T>> {
    let all = space.iter().as_slice();
    let rest = all[all.partition_point(|it| it.end <= start)..].iter();
    rest.take_while(move |it| it.start < end)
}
