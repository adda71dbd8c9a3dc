//! Gives a process's anonymous code the names that its JIT compiler announced.
//!
//! Functions are sorted into layers in which none overlap. The first layer names all of the
//! process's anonymous memory; a function that reuses an address lies in a higher one, and is
//! mapped over its forerunner when its time comes.

use std::collections::VecDeque;

use frameperf_perfdata::{Mmap, Stamp};
use frameperf_symbols::{Arch, JitFunction, JitReader, SymbolTable, may_hold_generated_code};
use frameperf_unwind::{AddressSpace, Generated, GeneratedCode, Mapping};
use rustc_hash::FxHashMap;

use crate::images::{Image, ImageId, Images};
use crate::jit_sources::JitSources;
use crate::{origin, runtime_names};

type Space = AddressSpace<ImageId>;

#[derive(Default)]
struct Program {
    /// When it began, or 0 if it did before the recording.
    since: u64,
    has_searched: bool,
    /// What its map or the recording has.
    announced: Vec<JitFunction>,
    /// Where it has functions at any time.
    occupied: AddressSpace<usize>,
    code: GeneratedCode,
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
        let new = new.filter(|it| may_be_generated(images.get(it.value)));
        if !is_dump && new.is_none() {
            return Vec::new();
        }
        self.search(mmap.pid, is_dump.then_some(mmap), images);
        let (program, images) = (&self.programs[&mmap.pid], &*images);
        match is_dump {
            true => (space.iter().flat_map(|it| program.cover(it, images))).collect(),
            false => (new.into_iter().flat_map(|it| program.cover(it, images))).collect(),
        }
    }

    /// The mappings to lay over a forked child's: its parent's names are not its own.
    pub fn after_fork(
        &mut self,
        pid: u32,
        space: &Space,
        images: &mut Images,
    ) -> Vec<Mapping<ImageId>> {
        let is_named = |it: &&Mapping<ImageId>| images.get(it.value).is_generated();
        let mut bare: Vec<_> = space.iter().filter(is_named).cloned().collect();
        if bare.is_empty() {
            return bare;
        }
        for mapping in &mut bare {
            mapping.value = images.anonymous();
        }
        self.search(pid, None, images);
        let own = bare
            .iter()
            .flat_map(|it| self.programs[&pid].cover(it, images));
        bare.iter().cloned().chain(own).collect()
    }

    /// For an address in a mapping that has no module.
    pub fn code_at(
        &mut self,
        stamp: Stamp,
        arch: Arch,
        space: &Space,
        images: &Images,
        address: u64,
    ) -> Generated {
        let image = space.find(address).map(|it| images.get(it.value));
        // ART's lists tell how to unwind its code, which keeps no frame pointer.
        if !image.is_some_and(|it| may_be_generated(it) && !origin::is_java_cache(&it.name)) {
            return Generated::No;
        }
        let program = self.programs.entry(stamp.pid).or_default();
        while let Some(code) = self.sources.take_code(stamp.pid, stamp.time) {
            if code.time >= program.since {
                program.code.add(code);
            }
        }
        program.code.advance(stamp.time, arch);
        program.code.at(address)
    }

    /// Reads the process's map, the first time, and a jitdump that it has just mapped.
    fn search(&mut self, pid: u32, dump: Option<&Mmap>, images: &mut Images) {
        let program = self.programs.entry(pid).or_default();
        let mut has_news = false;
        if !std::mem::replace(&mut program.has_searched, true)
            && let Some((functions, _)) = self.sources.read(pid, program.since, None)
        {
            (program.announced, has_news) = (functions, true);
        }
        let mut dumped = Vec::new();
        if let Some((functions, code)) =
            dump.and_then(|_| self.sources.read(pid, program.since, dump))
        {
            code.into_iter().for_each(|it| program.code.add(it));
            has_news |= !functions.is_empty();
            dumped = functions;
        }
        if has_news {
            dumped.extend_from_slice(&program.announced);
            program.arrange(self.sources.in_order(pid, dumped), images);
        }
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
    fn arrange(&mut self, mut functions: Vec<JitFunction>, images: &mut Images) {
        if !images.options.keep_mangled {
            (functions.iter_mut()).for_each(|it| runtime_names::remove_tier(&mut it.name));
        }
        let mut top = AddressSpace::<usize>::default();
        let mut layers = vec![Vec::new()];
        let mut later = Vec::new();
        for function in &functions {
            let (start, end) = (function.address, function.end());
            let below = overlapping(&top, start, end);
            let layer = below.map(|it| it.value + 1).max().unwrap_or(0);
            top.insert(mapping(start, end, layer));
            layers.resize(layers.len().max(layer + 1), Vec::new());
            let symbol = (start, function.size, &function.name[..]);
            layers[layer].extend((!function.name.is_empty()).then_some(symbol));
            later.extend((layer > 0).then_some((function, layer)));
        }
        let add = |it: Vec<_>| images.add_generated(SymbolTable::from_symbols(it.into_iter()));
        let layers: Vec<_> = layers.into_iter().map(add).collect();
        self.first_layer = Some(layers[0]);
        self.occupied = top;
        self.arrived = Space::default();
        self.coming = (later.into_iter())
            .map(|(it, layer)| (it.time, mapping(it.address, it.end(), layers[layer])))
            .collect();
    }

    /// What names the addresses of `below` now, from the bottom up.
    fn cover(&self, below: &Mapping<ImageId>, images: &Images) -> Vec<Mapping<ImageId>> {
        let (start, end, image) = (below.start, below.end, images.get(below.value));
        let has_functions = || overlapping(&self.occupied, start, end).next().is_some();
        if !(image.is_anonymous() || may_be_generated(image) && has_functions()) {
            return Vec::new();
        }
        let first = self.first_layer.map(|layer| mapping(start, end, layer));
        let higher = overlapping(&self.arrived, start, end);
        let higher = higher.map(|it| mapping(it.start.max(start), it.end.min(end), it.value));
        first.into_iter().chain(higher).collect()
    }
}

fn may_be_generated(image: &Image) -> bool {
    image.is_anonymous()
        || image.build_id.is_none() && may_hold_generated_code(image.name.as_bytes())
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
