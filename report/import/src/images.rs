//! The files that processes mapped, and what the recording and this machine know of each.
//!
//! A binary is opened only when something asks for more than the recording carries.

mod android;
mod code;
mod debug_files;
mod extents;
mod go_lines;
mod kernel_files;
mod listed_ids;

use std::cell::{Cell, OnceCell};
use std::path::PathBuf;
use std::sync::Arc;

use frameperf_perfdata::{BinaryKind, Dialect, EmbeddedBinary, FileId, Mmap, Recording, Segment};
use frameperf_profile::Origin;
use frameperf_symbols::art::is_oat_marker;
use frameperf_symbols::{
    Apk, Arch, Binary, BuildId, DebugInfo, Finder, Found, FoundDex, KnownSymbol, SearchOptions,
    Symbol, SymbolTable, Wanted, is_dex_path, parallel, printable,
};
use frameperf_unwind::{Mapping, Module};
use rustc_hash::FxHashMap;

use self::listed_ids::{ListedIds, VDSO_PATH};
use crate::debuginfod::{Artifact, Debuginfod};
use crate::kernel::{Anchor, KERNEL_PATH};
use crate::kernel_offsets::KernelOffsets;
use crate::options::LoadOptions;
use crate::{namesakes, origin};

/// simpleperf's mark, in a mapping's protection, for the code of one compiled method.
const PROT_JIT_SYMFILE: u32 = 0x4000;
const GENERATED_NAME: &str = "[JIT]";
/// What Linux perf calls the vdso of a 32-bit process under a 64-bit kernel.
const VDSO_32_PATH: &[u8] = b"[vdso32]";
/// simpleperf's mapping under all of the kernel's, for the code that the kernel generates.
const KERNEL_BACKDROP_PATH: &[u8] = b"[bpf]";

type Archives = FxHashMap<Vec<u8>, Option<(Apk, PathBuf)>>;

/// The symbols that a recording carries for a file, as evidence of which file it was.
pub fn known_symbols(binary: &EmbeddedBinary) -> Vec<KnownSymbol<'_>> {
    let symbols = binary.symbols.iter().map(|symbol| KnownSymbol {
        address: symbol.address,
        size: symbol.size,
        name: &symbol.name,
    });
    symbols.collect()
}

/// A mapping's link to its [`Image`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ImageId(usize);

/// How an image's symbols count addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Elf,
    /// By offset in the file.
    Dex,
    /// As the running code does.
    Absolute,
    KernelModule,
}

/// Our copy of a dex file, with its methods in order of offset.
struct Bytecode {
    found: FoundDex,
    symbols: SymbolTable,
}

pub struct Image<'a> {
    /// The library's path, as shown.
    pub name: String,
    pub origin: Origin,
    pub build_id: Option<BuildId>,
    path: Vec<u8>,
    file: FileId,
    layout: Layout,
    /// Where the library starts in the archive that its mappings name, and our copy of that.
    in_archive: Option<(u64, PathBuf)>,
    bytecode: OnceCell<Bytecode>,
    embedded: Option<&'a EmbeddedBinary>,
    embedded_symbols: OnceCell<SymbolTable>,
    found: OnceCell<Found>,
    downloaded: OnceCell<Option<Arc<Binary>>>,
    /// From a running address to vmlinux's. Known once `found` is.
    shift: Cell<u64>,
    debug_info: OnceCell<Option<DebugInfo>>,
    module: OnceCell<Option<Module>>,
}

impl Image<'_> {
    pub fn embedded_symbol(&self, address: u64) -> Option<Symbol<'_>> {
        if let Some(table) = self.embedded_symbols.get() {
            return table.find(address);
        }
        // Older recordings, and simpleperf's, take an oat file's markers for functions.
        let symbols = (self.embedded?.symbols.iter()).filter(|it| !is_oat_marker(&it.name));
        let symbols = symbols.map(|symbol| (symbol.address, symbol.size, &symbol.name[..]));
        let build = || SymbolTable::from_symbols(symbols);
        self.embedded_symbols.get_or_init(build).find(address)
    }

    /// Whether this is memory that a JIT compiler may have filled.
    pub fn is_anonymous(&self) -> bool {
        let has_symbols = self.embedded.is_some_and(|it| !it.symbols.is_empty());
        self.origin == Origin::Jit && !has_symbols
    }

    pub fn counts_running_addresses(&self) -> bool {
        self.layout == Layout::Absolute
    }

    pub fn is_generated(&self) -> bool {
        self.name == GENERATED_NAME
    }

    pub fn has_binary(&self) -> bool {
        self.found.get().is_some_and(|it| best(it).is_some())
    }

    fn name_and_build(&self) -> String {
        match &self.build_id {
            Some(id) => format!("{} (build-id {id})", self.name),
            None => self.name.clone(),
        }
    }

    /// This build, at some path.
    fn wanted_at<'p>(&self, path: &'p [u8]) -> Wanted<'p> {
        Wanted {
            path,
            build_id: self.build_id.clone(),
            // No `arch`: a 64-bit kernel also runs 32-bit programs.
            ..Wanted::default()
        }
    }

    /// `inside` is the same place as `offset`, but counted from the start of its mapping.
    fn embedded_address(&self, offset: u64, inside: u64) -> Option<u64> {
        let segments = &self.embedded?.segments;
        let holding = segments.iter().find(|segment| {
            let inside = offset.checked_sub(segment.file_offset);
            inside.is_some_and(|inside| inside < segment.size)
        });
        // simpleperf describes one segment, and lets it stand for the whole file.
        let segment = holding.or(segments.first())?;
        if segment.file_offset == Segment::UNKNOWN_OFFSET {
            return Some(inside.wrapping_add(segment.address));
        }
        let bias = segment.address.wrapping_sub(segment.file_offset);
        Some(offset.wrapping_add(bias))
    }
}

fn best(found: &Found) -> Option<&Binary> {
    found.debug.as_deref().or(found.code.as_deref())
}

pub struct Images<'a> {
    recording: &'a Recording,
    pub options: &'a LoadOptions,
    finder: Finder,
    archives: Archives,
    debuginfod: Option<Debuginfod<'a>>,
    kernel_anchor: Option<Anchor>,
    has_symfs: bool,
    embedded: FxHashMap<&'a [u8], Vec<&'a EmbeddedBinary>>,
    build_ids: ListedIds<'a>,
    ids: FxHashMap<(Vec<u8>, FileId), ImageId>,
    rows: Vec<Image<'a>>,
}

impl<'a> Images<'a> {
    pub fn new(recording: &'a Recording, search: &SearchOptions, options: &'a LoadOptions) -> Self {
        let mut embedded: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for binary in recording.binaries() {
            embedded.entry(&binary.path[..]).or_default().push(binary);
        }
        Self {
            recording,
            options,
            debuginfod: options.debuginfod.as_ref().map(Debuginfod::new),
            kernel_anchor: None,
            finder: Finder::new(search.clone()),
            archives: FxHashMap::default(),
            has_symfs: search.symfs.is_some(),
            embedded,
            build_ids: ListedIds::of(recording),
            ids: FxHashMap::default(),
            rows: Vec::new(),
        }
    }

    pub fn get(&self, id: ImageId) -> &Image<'a> {
        &self.rows[id.0]
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().map(|it| &*it.name)
    }

    pub fn android_app(&self) -> Option<&str> {
        self.recording
            .meta()
            .get("app_package_name")
            .map(String::as_str)
    }

    /// The kernel proper, whose symbols also cover its modules.
    pub fn kernel(&mut self) -> ImageId {
        let path = KERNEL_PATH.as_bytes();
        self.intern(path, &FileId::Unknown, Some(Origin::Kernel))
    }

    /// What to show in place of the kernel's addresses.
    pub fn kernel_offsets(&self) -> KernelOffsets {
        let start = self.kernel_anchor.as_ref().map(|it| it.address);
        let is_64_bit = Arch::from_uname(&self.recording.host().arch).is_none_or(Arch::is_64_bit);
        KernelOffsets::new(start, is_64_bit, self.options.kernel_windows.clone())
    }

    pub fn anonymous(&mut self) -> ImageId {
        self.intern(b"//anon", &FileId::Unknown, None)
    }

    /// Code that one process's JIT compiler made and named.
    pub fn add_generated(&mut self, symbols: SymbolTable) -> ImageId {
        let image = Image {
            name: GENERATED_NAME.to_owned(),
            embedded_symbols: symbols.into(),
            ..self.describe(b"//anon", &FileId::Unknown, None)
        };
        self.rows.push(image);
        ImageId(self.rows.len() - 1)
    }

    pub fn of_mapping(&mut self, mmap: &Mmap, is_kernel: bool) -> ImageId {
        if is_kernel && mmap.path.starts_with(KERNEL_PATH.as_bytes()) {
            let id = self.kernel();
            self.kernel_anchor = Anchor::of(mmap);
            if let FileId::BuildId(bytes) = &mmap.file {
                self.rows[id.0].build_id = BuildId::new(bytes);
            }
            return id;
        }
        if is_kernel && mmap.path == KERNEL_BACKDROP_PATH {
            return self.kernel();
        }
        if self.is_compat_vdso(mmap) {
            return self.intern(VDSO_32_PATH, &mmap.file, None);
        }
        if let Some(library) = self.library_in_apk(mmap) {
            return library;
        }
        let origin = if is_kernel {
            Some(Origin::Kernel)
        } else {
            (mmap.prot & PROT_JIT_SYMFILE != 0).then_some(Origin::Jit)
        };
        self.intern(mmap.path, &mmap.file, origin)
    }

    fn is_compat_vdso(&self, mmap: &Mmap) -> bool {
        mmap.path == VDSO_PATH
            && mmap.start <= u32::MAX.into()
            && self.recording.dialect() == Dialect::LinuxPerf
            && Arch::from_uname(&self.recording.host().arch).is_some_and(Arch::is_64_bit)
    }

    fn intern(&mut self, path: &[u8], file: &FileId, origin: Option<Origin>) -> ImageId {
        let new = ImageId(self.rows.len());
        let id = *self.ids.entry((path.to_vec(), file.clone())).or_insert(new);
        if id == new {
            self.rows.push(self.describe(path, file, origin));
        }
        id
    }

    fn describe(&self, path: &[u8], file: &FileId, origin: Option<Origin>) -> Image<'a> {
        let embedded = self.embedded_for(path, file);
        let text = printable(path);
        let is_dex = embedded.map_or(is_dex_path(path), |binary| binary.kind == BinaryKind::Dex);
        let is_symbol_map = embedded.is_some_and(|binary| binary.kind == BinaryKind::SymbolMap);
        let (name, origin, layout) = match origin {
            Some(Origin::Jit) => (origin::jit_cache_name(&text), Origin::Jit, Layout::Absolute),
            Some(kernel) if text == KERNEL_PATH => (KERNEL_PATH, kernel, Layout::Absolute),
            Some(kernel) => (&*text, kernel, Layout::KernelModule),
            None if is_symbol_map => (&*text, Origin::Jit, Layout::Absolute),
            None if is_dex => (&*text, origin::of_file(&text), Layout::Dex),
            None if origin::is_anonymous(&text) => (&*text, Origin::Jit, Layout::Absolute),
            None => (&*text, origin::of_file(&text), Layout::Elf),
        };
        let build_id = match (file, embedded) {
            (FileId::BuildId(bytes), _) => BuildId::new(bytes),
            (_, Some(binary)) if !binary.build_id.is_empty() => BuildId::new(&binary.build_id),
            _ => self.build_ids.get(path),
        };
        Image {
            name: name.to_owned(),
            origin,
            build_id,
            path: path.to_vec(),
            file: file.clone(),
            layout,
            in_archive: None,
            bytecode: OnceCell::new(),
            embedded,
            embedded_symbols: OnceCell::new(),
            found: OnceCell::new(),
            downloaded: OnceCell::new(),
            shift: Cell::new(0),
            debug_info: OnceCell::new(),
            module: OnceCell::new(),
        }
    }

    /// One path can name several files in the course of a recording.
    fn embedded_for(&self, path: &[u8], file: &FileId) -> Option<&'a EmbeddedBinary> {
        let candidates = || self.embedded.get(path).into_iter().flatten().copied();
        let fits_any =
            |it: &&EmbeddedBinary| it.file == FileId::Unknown || it.kind == BinaryKind::Kernel;
        let exact = candidates().find(|binary| binary.file == *file);
        exact.or_else(|| candidates().find(fits_any))
    }

    /// Turns a running address into the one that the image's symbols use.
    pub fn address_in_image(&self, mapping: &Mapping<ImageId>, address: u64) -> u64 {
        let image = self.get(mapping.value);
        let inside = address - mapping.start;
        let offset = inside.wrapping_add(mapping.file_offset);
        let from_binary = || {
            // A file of debug information alone may have lost the offsets of its segments.
            let binary = self.found(image).code.as_ref()?;
            binary.address_of_offset(offset)
        };
        match image.layout {
            Layout::Absolute => address,
            Layout::Dex => offset,
            Layout::KernelModule => image.embedded_address(inside, inside).unwrap_or(inside),
            Layout::Elf => {
                (image.embedded_address(offset, inside).or_else(from_binary)).unwrap_or(offset)
            }
        }
    }

    pub fn binary_symbol<'i>(&self, image: &'i Image, address: u64) -> Option<Symbol<'i>> {
        if image.layout == Layout::Dex {
            return self.dex_symbol(image, address);
        }
        // The search for the binary also finds its shift, so it comes first.
        let binary = self.placed(image)?;
        let local = binary.symbol(address.wrapping_add(image.shift()));
        local.or_else(|| self.downloaded_symbol(image, address))
    }

    pub fn module(&self, id: ImageId) -> Option<&Module> {
        let image = self.get(id);
        let build = || {
            let found = self.found(image);
            // Whatever is unwound is named afterwards, and unwinding keeps only one core busy.
            if let Some(named) = found.debug.clone().filter(|_| image.embedded.is_none()) {
                parallel::ahead(move || _ = named.symbols());
            }
            Some(Module::new(found.code.clone()?, found.debug.clone()))
        };
        image.module.get_or_init(build).as_ref()
    }

    /// What the search said, and the libraries that unwinding needed in vain.
    pub fn warnings(&self) -> Vec<String> {
        let images = || self.rows.iter();
        let searches = images().filter_map(|image| image.found.get());
        let mut warnings: Vec<_> = searches.flat_map(|it| it.warnings.clone()).collect();
        warnings.extend(images().flat_map(Image::android_warnings));
        warnings.extend(self.debug_file_warnings());
        let opened = images().filter(|it| it.has_binary());
        let opened = opened.map(|it| (&it.path[..], &it.name[..], &it.file));
        warnings.extend(self.build_ids.warnings(opened));
        let lacks_tables =
            |it: &&Image| it.layout == Layout::Elf && matches!(it.module.get(), Some(None));
        warnings.extend(images().filter(lacks_tables).map(|image| {
            let name = image.name_and_build();
            match name.starts_with('[') {
                true => format!("stacks stop in {name}, of which there is no copy here"),
                false => format!(
                    "stacks stop in {name}, which was not found; pass its folder to --symdir"
                ),
            }
        }));
        warnings
    }

    /// The binaries, if addresses can be related to their symbols.
    fn placed<'i>(&self, image: &'i Image) -> Option<&'i Found> {
        let found = self.found(image);
        let has_segments = image.embedded.is_some_and(|it| !it.segments.is_empty());
        (has_segments || found.code.is_some() || image.origin == Origin::Kernel).then_some(found)
    }

    fn found<'i>(&self, image: &'i Image) -> &'i Found {
        image.found.get_or_init(|| self.search(image))
    }

    fn search(&self, image: &Image) -> Found {
        match image.layout {
            Layout::KernelModule => return self.search_module(image),
            _ if image.origin == Origin::Kernel => return self.search_vmlinux(image),
            Layout::Dex | Layout::Absolute => return Found::default(),
            Layout::Elf => {}
        }
        if let Some(vdso) = self.attached_vdso(image).map(Arc::new) {
            return Found {
                code: Some(vdso),
                ..Found::default()
            };
        }
        let mut wanted = image.wanted_at(&image.path);
        wanted.fingerprint = (image.embedded.map(|it| it.fingerprint)).filter(|&it| it != 0);
        let is_identified = wanted.build_id.is_some() || wanted.fingerprint.is_some();
        // Our recorder identifies every file that it can read, so this path was not the file.
        if !is_identified && !self.has_symfs && self.recording.dialect() == Dialect::Frameperf {
            return Found::default();
        }
        let doubt = (!is_identified).then(|| self.doubt(&image.path, &image.file));
        let doubt = doubt.flatten();
        wanted.is_replaced = doubt.is_some();
        let known = image.known_symbols();
        let mut found = self.finder.find_with_symbols(&wanted, &known);
        if found.code.is_none() {
            found.code = self.download(image, Artifact::Executable);
            let refusal = doubt.map(|doubt| namesakes::refusal(&image.name, doubt));
            found.warnings.extend(refusal);
        }
        found
    }

    /// What speaks against this machine's file at `path`. With --symfs, that is not read anyway.
    fn doubt(&self, path: &[u8], file: &FileId) -> Option<&'static str> {
        namesakes::doubt(self.recording, path, file).filter(|_| !self.has_symfs)
    }

    fn attached_vdso(&self, image: &Image) -> Option<Binary> {
        if image.path != VDSO_PATH {
            return None;
        }
        let attached = self.recording.attachments("vdso");
        let mut attached = attached.filter_map(|bytes| Binary::from_bytes(bytes.to_vec()).ok());
        attached.find(|binary| image.build_id.is_none() || binary.build_id() == image.build_id)
    }
}
