//! The strings, libraries, functions and stacks that all threads share.

use frameperf_analysis::aggregate::{Label, Labels};
use frameperf_profile::{Id, Library, Numbering, Origin, Profile, Stack, Time};
use serde::Serialize;

use crate::escape::plain;
use crate::export::function_labels;

/// In the flame graph's colours. The first grey one is the profiler's default.
#[derive(Clone, Copy)]
pub enum Category {
    Other,
    App,
    System,
    Kernel,
    Jit,
    Frames,
    Sections,
}

const LIBRARY_RESOURCE: u8 = 1;

#[derive(Serialize)]
pub struct CategoryStyle {
    name: &'static str,
    color: &'static str,
    subcategories: [&'static str; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Lib {
    name: String,
    path: String,
    debug_name: String,
    debug_path: String,
    breakpad_id: &'static str,
    code_id: Option<String>,
    arch: (),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shared {
    string_array: Vec<String>,
    stack_table: StackTable,
    frame_table: StackFrameTable,
    func_table: FuncTable,
    resource_table: ResourceTable,
    native_symbols: NativeSymbols,
    sources: Sources,
}

#[derive(Serialize)]
struct StackTable {
    length: usize,
    prefix: Vec<Option<usize>>,
    frame: Vec<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StackFrameTable {
    length: usize,
    func: Vec<usize>,
    category: Vec<u8>,
    subcategory: Vec<u8>,
    address: Vec<i8>,
    inline_depth: Vec<u8>,
    native_symbol: Vec<()>,
    #[serde(rename = "innerWindowID")]
    inner_window_id: Vec<()>,
    line: Vec<()>,
    column: Vec<()>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FuncTable {
    length: usize,
    name: Vec<usize>,
    resource: Vec<usize>,
    #[serde(rename = "isJS")]
    is_js: Vec<bool>,
    #[serde(rename = "relevantForJS")]
    relevant_for_js: Vec<bool>,
    source: Vec<()>,
    line_number: Vec<()>,
    column_number: Vec<()>,
}

#[derive(Serialize)]
struct ResourceTable {
    length: usize,
    lib: Vec<usize>,
    name: Vec<usize>,
    host: Vec<()>,
    r#type: Vec<u8>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct NativeSymbols {
    length: usize,
    lib_index: [(); 0],
    address: [(); 0],
    name: [(); 0],
    function_size: [(); 0],
}

#[derive(Default, Serialize)]
struct Sources {
    length: usize,
    uuid: [(); 0],
    filename: [(); 0],
}

/// In the order of [`Category`].
pub fn categories() -> Vec<CategoryStyle> {
    let all = [
        ("Other", "grey"),
        ("App", "yellow"),
        ("System", "blue"),
        ("Kernel", "red"),
        ("JIT", "green"),
        ("Frames", "purple"),
        ("Sections", "lightblue"),
    ];
    let category = |(name, color)| CategoryStyle {
        name,
        color,
        subcategories: ["Other"],
    };
    all.into_iter().map(category).collect()
}

pub struct Tables<'a> {
    pub profile: &'a Profile,
    pub first_sample: Time,
    labels: Labels,
    strings: Numbering<String>,
    /// Each has one row among the frames too.
    functions: Numbering<Id<Label>>,
    /// The caller's stack, and a function.
    stacks: Numbering<(Option<usize>, usize)>,
    /// The row of each of the profile's stacks.
    rows: Vec<Option<usize>>,
}

/// The profile's times count from the recording's first sample, as those of `--time` do.
pub fn milliseconds_from(first_sample: Time, time: Time) -> f64 {
    time.relative_to(first_sample) / 1e6
}

impl<'a> Tables<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            first_sample: profile.sampled_span().start,
            labels: function_labels(profile),
            strings: Numbering::default(),
            functions: Numbering::default(),
            stacks: Numbering::default(),
            rows: vec![None; profile.stacks.len()],
        }
    }

    pub fn time(&self, time: Time) -> f64 {
        milliseconds_from(self.first_sample, time)
    }

    pub fn string(&mut self, text: &str) -> usize {
        self.strings.insert_full(plain(text)).0
    }

    /// A stack's row, which follows those of its callers.
    pub fn stack(&mut self, stack: Id<Stack>) -> usize {
        let stacks = &self.profile.stacks;
        let outwards = std::iter::successors(Some(stack), |&id| stacks[id].parent);
        let unseen = outwards.take_while(|id| self.rows[id.index()].is_none());
        for id in unseen.collect::<Vec<_>>().into_iter().rev() {
            let prefix = stacks[id].parent.and_then(|it| self.rows[it.index()]);
            let label = self.labels.of(stacks[id].location);
            let function = self.functions.insert_full(label).0;
            self.rows[id.index()] = Some(self.stacks.insert_full((prefix, function)).0);
        }
        self.rows[stack.index()].unwrap_or_default()
    }

    /// The profile's `libs` and `shared`.
    pub fn finish(mut self) -> (Vec<Lib>, Shared) {
        let profile = self.profile;
        let mut libraries = Numbering::default();
        let (mut names, mut resources, mut categories) = (Vec::new(), Vec::new(), Vec::new());
        for &label in &self.functions {
            let function = profile.function_at(self.labels.location(label));
            names.push(self.strings.insert_full(plain(function.name())).0);
            resources.push(libraries.insert_full(function.library).0);
            categories.push(match profile.origin_of(function) {
                Origin::App => Category::App,
                Origin::System => Category::System,
                Origin::Kernel => Category::Kernel,
                Origin::Jit => Category::Jit,
                Origin::Unknown => Category::Other,
            } as u8);
        }
        let libraries = Vec::from_iter(libraries.into_iter().map(|id| &profile.libraries[id]));
        let library_names = Vec::from_iter(libraries.iter().map(|it| self.string(it.file_name())));
        let (prefixes, frames): (Vec<_>, Vec<_>) = self.stacks.into_iter().unzip();
        let length = names.len();
        let shared = Shared {
            string_array: self.strings.into_iter().collect(),
            stack_table: StackTable {
                length: frames.len(),
                prefix: prefixes,
                frame: frames,
            },
            frame_table: StackFrameTable {
                length,
                func: Vec::from_iter(0..length),
                category: categories,
                subcategory: vec![0; length],
                address: vec![-1; length],
                inline_depth: vec![0; length],
                native_symbol: vec![(); length],
                inner_window_id: vec![(); length],
                line: vec![(); length],
                column: vec![(); length],
            },
            func_table: FuncTable {
                length,
                name: names,
                resource: resources,
                is_js: vec![false; length],
                relevant_for_js: vec![false; length],
                source: vec![(); length],
                line_number: vec![(); length],
                column_number: vec![(); length],
            },
            resource_table: ResourceTable {
                length: libraries.len(),
                lib: Vec::from_iter(0..libraries.len()),
                name: library_names,
                host: vec![(); libraries.len()],
                r#type: vec![LIBRARY_RESOURCE; libraries.len()],
            },
            native_symbols: NativeSymbols::default(),
            sources: Sources::default(),
        };
        (libraries.into_iter().map(library).collect(), shared)
    }
}

fn library(library: &Library) -> Lib {
    let (name, path) = (plain(library.file_name()), plain(&library.path));
    Lib {
        name: name.clone(),
        path: path.clone(),
        debug_name: name,
        debug_path: path,
        breakpad_id: "",
        code_id: library.build_id.as_ref().map(|id| id.to_string()),
        arch: (),
    }
}
