//! The strings, libraries, functions and stacks that all threads share.

use frameperf_analysis::aggregate::{Label, Labels};
use frameperf_profile::{Id, Library, Origin, Profile, Stack};
use serde_json::{Value, json};

use crate::export::numbering::Numbering;
use crate::export::{function_labels, plain};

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

/// In the order of [`Category`].
pub fn categories() -> Value {
    let all = [
        ("Other", "grey"),
        ("App", "yellow"),
        ("System", "blue"),
        ("Kernel", "red"),
        ("JIT", "green"),
        ("Frames", "purple"),
        ("Sections", "lightblue"),
    ];
    let category =
        |(name, color)| json!({"name": name, "color": color, "subcategories": ["Other"]});
    all.into_iter().map(category).collect()
}

pub struct Tables<'a> {
    profile: &'a Profile,
    labels: Labels,
    strings: Numbering<String>,
    /// Each has one row among the frames too.
    functions: Numbering<Id<Label>>,
    /// The caller's stack, and a function.
    stacks: Numbering<(Option<usize>, usize)>,
    /// The row of each of the profile's stacks.
    rows: Vec<Option<usize>>,
}

impl<'a> Tables<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            labels: function_labels(profile),
            strings: Numbering::default(),
            functions: Numbering::default(),
            stacks: Numbering::default(),
            rows: vec![None; profile.stacks.len()],
        }
    }

    pub fn string(&mut self, text: &str) -> usize {
        self.strings.of(plain(text))
    }

    /// A stack's row, which follows those of its callers.
    pub fn stack(&mut self, stack: Id<Stack>) -> usize {
        let stacks = &self.profile.stacks;
        let outwards = std::iter::successors(Some(stack), |&id| stacks[id].parent);
        let unseen = outwards.take_while(|id| self.rows[id.index()].is_none());
        for id in unseen.collect::<Vec<_>>().into_iter().rev() {
            let prefix = stacks[id].parent.and_then(|it| self.rows[it.index()]);
            let function = self.functions.of(self.labels.of(stacks[id].location));
            self.rows[id.index()] = Some(self.stacks.of((prefix, function)));
        }
        self.rows[stack.index()].unwrap_or_default()
    }

    /// The profile's `libs` and `shared`.
    pub fn finish(mut self) -> (Value, Value) {
        let profile = self.profile;
        let mut libraries = Numbering::default();
        let (mut names, mut resources, mut categories) = (Vec::new(), Vec::new(), Vec::new());
        for &label in self.functions.items() {
            let function = profile.function_at(self.labels.location(label));
            names.push(self.strings.of(plain(function.name())));
            resources.push(libraries.of(function.library));
            categories.push(match profile.libraries[function.library].origin {
                Origin::App => Category::App,
                Origin::System => Category::System,
                Origin::Kernel => Category::Kernel,
                Origin::Jit => Category::Jit,
                Origin::Unknown => Category::Other,
            } as u8);
        }
        let libraries = libraries.items().iter().map(|&id| &profile.libraries[id]);
        let libraries: Vec<&Library> = libraries.collect();
        let library_names = libraries.iter().map(|it| self.string(it.file_name()));
        let library_names: Vec<usize> = library_names.collect();
        let (prefixes, frames): (Vec<_>, Vec<_>) = self.stacks.items().iter().copied().unzip();
        let length = names.len();
        let all = |value: Value| vec![value; length];
        let shared = json!({
            "stringArray": self.strings.items(),
            "stackTable": { "length": frames.len(), "prefix": prefixes, "frame": frames },
            "frameTable": {
                "length": length,
                "func": Vec::from_iter(0..length),
                "category": categories,
                "subcategory": all(json!(0)),
                "address": all(json!(-1)),
                "inlineDepth": all(json!(0)),
                "nativeSymbol": all(Value::Null),
                "innerWindowID": all(Value::Null),
                "line": all(Value::Null),
                "column": all(Value::Null),
            },
            "funcTable": {
                "length": length,
                "name": names,
                "resource": resources,
                "isJS": all(json!(false)),
                "relevantForJS": all(json!(false)),
                "source": all(Value::Null),
                "lineNumber": all(Value::Null),
                "columnNumber": all(Value::Null),
            },
            "resourceTable": {
                "length": libraries.len(),
                "lib": Vec::from_iter(0..libraries.len()),
                "name": library_names,
                "host": vec![Value::Null; libraries.len()],
                "type": vec![LIBRARY_RESOURCE; libraries.len()],
            },
            "nativeSymbols": {
                "length": 0, "libIndex": [], "address": [], "name": [], "functionSize": [],
            },
            "sources": { "length": 0, "uuid": [], "filename": [] },
        });
        (libraries.into_iter().map(library).collect(), shared)
    }
}

fn library(library: &Library) -> Value {
    let (name, path) = (plain(library.file_name()), plain(&library.path));
    json!({
        "name": name,
        "path": path,
        "debugName": name,
        "debugPath": path,
        "breakpadId": "",
        "codeId": library.build_id.as_ref().map(|id| id.to_string()),
        "arch": null,
    })
}
