//! Reads the mapping files of ProGuard and R8.
//!
//! An interpreted sample has a position, which leads to the calls that R8 inlined there, as in its
//! retrace tool. A compiled one has only a name, so the question is which source method the whole
//! obfuscated method stands for. Retracing libraries answer that with the methods inlined into
//! it, as rival names.

mod members;

use std::cell::OnceCell;
use std::path::PathBuf;

use frameperf_symbols::art::{ALTERNATIVE, MOST_ALTERNATIVES};
use frameperf_symbols::{decode_text, read_file};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use self::members::{Chain, Member, Methods, comment_value};
use super::signature::Signature;
use crate::error::Error;

#[derive(Default)]
pub struct Mapping {
    /// By obfuscated name.
    classes: FxHashMap<String, Class>,
    /// By a class's original name.
    source_files: FxHashMap<String, String>,
    /// The `pg_map_id` of each file. ProGuard writes none.
    ids: FxHashSet<Option<String>>,
}

struct Class {
    name: String,
    /// Its lines, parsed on demand: a recording meets few of an app's classes.
    text: String,
    methods: OnceCell<Methods>,
}

/// What a recording knows of a place in an obfuscated method.
#[derive(Default, Clone, Copy)]
pub struct Clues<'a> {
    pub signature: Option<&'a Signature>,
    pub position: Option<u32>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Original {
    /// The innermost inlined call first, and the method itself last. There is at least one.
    pub calls: Vec<Call>,
    /// R8 made the method out of code that several others had in common.
    pub is_outline: bool,
    /// The methods inlined into it that the place may lie in, for lack of a position.
    pub may_hide: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    pub name: String,
    pub line: Option<u32>,
}

impl Mapping {
    /// `None` if there are no files.
    pub fn read(paths: &[PathBuf]) -> Result<Option<Self>, Error> {
        let mut mapping = Self::default();
        for path in paths {
            let bytes = read_file(path).map_err(|cause| Error::UnreadableMapping {
                path: path.clone(),
                cause,
            })?;
            if !mapping.add(&decode_text(&bytes)) {
                return Err(Error::NotAMapping(path.clone()));
            }
        }
        Ok((!paths.is_empty()).then_some(mapping))
    }

    /// Whether the text had any class.
    fn add(&mut self, text: &str) -> bool {
        let (mut current, mut id) = (None::<&mut Class>, None);
        for line in text.lines().map(str::trim) {
            let heading = line.strip_suffix(':').filter(|_| !line.starts_with('#'));
            if let Some((name, obfuscated)) = heading.and_then(|it| it.split_once("->")) {
                let class = Class {
                    name: name.trim().to_owned(),
                    text: String::new(),
                    methods: OnceCell::new(),
                };
                let entry = self.classes.entry(obfuscated.trim().to_owned());
                current = Some(entry.insert_entry(class).into_mut());
            } else if let Some(class) = &mut current {
                match comment_value(line, "fileName") {
                    Some(file) => _ = self.source_files.insert(class.name.clone(), file.into()),
                    None => class.text.extend([line, "\n"]),
                }
            } else if let Some(value) = line.strip_prefix("# pg_map_id:") {
                id = Some(value.trim().to_owned());
            }
        }
        self.ids.insert(id);
        current.is_some()
    }

    /// Whether one of the files is that of the R8 build with this id. `None` if nothing tells.
    pub fn is_of_build(&self, id: &str) -> Option<bool> {
        let is_listed = self.ids.contains(&Some(id.to_owned()));
        (is_listed || !self.ids.contains(&None)).then_some(is_listed)
    }

    /// The source file of a class of this original name, if the mapping states it.
    pub fn source_file(&self, class: &str) -> Option<&str> {
        self.source_files.get(class).map(String::as_str)
    }

    /// What a place in `pkg.Class.method` was in the source. `None` if its class is not listed.
    pub fn original(&self, obfuscated: &str, clues: Clues) -> Option<Original> {
        let (class, method) = obfuscated.rsplit_once('.')?;
        let class = self.classes.get(class)?;
        let methods = class.methods.get_or_init(|| members::parse(&class.text));
        let mut chains = Vec::from_iter(methods.get(method).into_iter().flatten());
        // Positions come first: they tell R8's overloads apart even where it changed a signature.
        let is_placed = clues
            .position
            .is_some_and(|at| narrow(&mut chains, |it| it.covers(at)));
        if let Some(signature) = clues.signature {
            let restored = signature.with_classes(|it| Some(&self.classes.get(it)?.name));
            narrow(&mut chains, |it| match &it.method.residual {
                Some(residual) => residual == signature,
                None => it.method.signature == restored,
            });
        }
        Some(match (&chains[..], clues.position) {
            ([chain], Some(position)) if is_placed => class.at(chain, position),
            _ => class.anywhere_in(&chains, method),
        })
    }
}

/// Keeps the chains that pass `test`, unless none does. Says whether any did.
fn narrow(chains: &mut Vec<&Chain>, test: impl Fn(&Chain) -> bool) -> bool {
    let has_any = chains.iter().any(|it| test(it));
    chains.retain(|it| !has_any || test(it));
    has_any
}

impl Class {
    fn at(&self, chain: &Chain, position: u32) -> Original {
        let is_wrapper = chain.method.is_synthesized && !chain.inlined.is_empty();
        let inlined = chain.inlined.iter();
        let members = inlined.chain(Some(&chain.method).filter(|_| !is_wrapper));
        let calls = members.map(|it| Call {
            name: self.qualify(&it.name),
            line: it.line_at(position),
        });
        Original {
            calls: calls.collect(),
            is_outline: chain.method.is_outline,
            may_hide: Vec::new(),
        }
    }

    fn anywhere_in(&self, chains: &[&Chain], obfuscated: &str) -> Original {
        let by_method = chains
            .iter()
            .into_group_map_by(|it| (&it.method.name, &it.method.signature));
        let mut is_outline = !chains.is_empty();
        let mut names = Vec::new();
        for own in by_method.values() {
            is_outline &= own.iter().any(|it| it.method.is_outline);
            // A wrapper that the compiler made stands for the methods that it wraps.
            let is_wrapper = own.iter().any(|it| it.method.is_synthesized);
            let wrapped = own
                .iter()
                .filter(|_| is_wrapper)
                .filter_map(|it| it.inlined.last());
            let mut members: Vec<&Member> = wrapped.unique_by(|it| &it.name).collect();
            if !(1..=MOST_ALTERNATIVES).contains(&members.len()) {
                members = vec![&own[0].method];
            }
            names.extend(members.iter().map(|it| self.qualify(&it.name)));
        }
        names.sort();
        names.dedup();
        let inlined = chains.iter().flat_map(|it| it.inlined.iter().rev());
        let inlined = inlined
            .unique_by(|it| &it.name)
            .map(|it| self.qualify(&it.name));
        let may_hide = inlined
            .filter(|it| names.binary_search(it).is_err())
            .collect();
        let name = match names.len() {
            1..=MOST_ALTERNATIVES => names.join(ALTERNATIVE),
            _ => self.qualify(obfuscated),
        };
        Original {
            calls: vec![Call { name, line: None }],
            is_outline,
            may_hide,
        }
    }

    /// A method that R8 moved here from another class comes with that class's name.
    fn qualify(&self, method: &str) -> String {
        if method.contains('.') {
            method.to_owned()
        } else {
            format!("{}.{method}", self.name)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAPPING: &str = r#"# compiler: R8
# pg_map_id: 1a2b3c4
game.Board -> a.a:
# {"id":"sourceFile","fileName":"Board.kt"}
    int size -> a
    1:3:int game.Cell.area():20:22 -> a
    1:3:void draw(int):10 -> a
    4:4:void draw(int):11:11 -> a
    5:5:int game.Cell.edge():30:30 -> a
    5:5:void draw(int):12 -> a
    7:7:void load() -> b
    7:7:void save(int) -> b
    void fill(int) -> c
    void fill(long) -> c
    game.Board grow(game.Board[],long) -> f
    game.Board shrink(int,int) -> f
      # {"id":"com.android.tools.r8.residualsignature","signature":"(I)La/a;"}
    1:1:void game.Util.clamp():5:5 -> d
    1:1:void step():40:40 -> e
      # {"id":"com.android.tools.r8.outlineCallsite","positions":{"1":4}}
game.Board$$Lambda0 -> a.b:
# {"id":"com.android.tools.r8.synthesized"}
    1:1:void run():0:0 -> run
      # {"id":"com.android.tools.r8.synthesized"}
    2:4:void game.Board.lambda$start$0():50:52 -> run
    2:4:void run():0 -> run
game.Board$$Outline0 -> a.c:
    1:2:int m():0:1 -> a
      # {"id":"com.android.tools.r8.outline"}
"#;

    fn mapping() -> Mapping {
        let mut mapping = Mapping::default();
        assert!(mapping.add(MAPPING));
        mapping
    }

    /// Such as `inner:3 < outer:7`.
    fn calls(obfuscated: &str, descriptor: &str, position: Option<u32>) -> String {
        let signature = Signature::of_descriptor(descriptor);
        let signature = signature.as_ref();
        let original = mapping().original(
            obfuscated,
            Clues {
                signature,
                position,
            },
        );
        let mut calls = original.unwrap().calls.into_iter().map(|it| match it.line {
            Some(line) => format!("{}:{line}", it.name),
            None => it.name,
        });
        calls.join(" < ")
    }

    #[test]
    fn names_the_method_that_a_whole_obfuscated_one_stands_for() {
        let original = |name| mapping().original(name, Clues::default());
        for (obfuscated, name, is_outline) in [
            ("a.a.a", "game.Board.draw", false),
            ("a.a.b", "game.Board.load or game.Board.save", false),
            ("a.a.c", "game.Board.fill", false),
            ("a.a.d", "game.Util.clamp", false),
            ("a.a.e", "game.Board.step", false),
            ("a.a.toString", "game.Board.toString", false),
            ("a.b.run", "game.Board.lambda$start$0", false),
            ("a.a.?", "game.Board.?", false),
            ("a.c.a", "game.Board$$Outline0.m", true),
        ] {
            assert_eq!(calls(obfuscated, "", None), name);
            assert_eq!(original(obfuscated).unwrap().is_outline, is_outline);
        }
        let hidden = |name| original(name).unwrap().may_hide;
        assert_eq!(hidden("a.a.a"), ["game.Cell.area", "game.Cell.edge"]);
        assert_eq!(hidden("a.b.run"), [""; 0]);
        assert_eq!(original("a.z.a"), None);
        assert!(!Mapping::default().add("-keep class game.Board\n"));
    }

    #[test]
    fn a_position_gives_the_inlined_calls_and_a_signature_the_overload() {
        for (obfuscated, descriptor, position, expected) in [
            ("a.a.a", "(I)V", 2, "game.Cell.area:21 < game.Board.draw:10"),
            ("a.a.a", "(I)V", 4, "game.Board.draw:11"),
            ("a.a.a", "(I)V", 9, "game.Board.draw"),
            ("a.b.run", "()V", 4, "game.Board.lambda$start$0:52"),
            ("a.a.b", "(I)V", 7, "game.Board.save:7"),
            ("a.a.b", "()V", 1, "game.Board.load"),
            ("a.a.b", "(J)V", 7, "game.Board.load or game.Board.save"),
            ("a.a.f", "([La/a;J)La/a;", 1, "game.Board.grow"),
            ("a.a.f", "(I)La/a;", 1, "game.Board.shrink"),
        ] {
            assert_eq!(calls(obfuscated, descriptor, Some(position)), expected);
        }
    }

    #[test]
    fn knows_its_build_and_its_source_files() {
        let mut mapping = mapping();
        assert_eq!(mapping.source_file("game.Board"), Some("Board.kt"));
        assert_eq!(mapping.is_of_build("1a2b3c4"), Some(true));
        assert_eq!(mapping.is_of_build("fffffff"), Some(false));
        assert!(mapping.add("other.Class -> z.z:\n"));
        assert_eq!(mapping.is_of_build("fffffff"), None);
    }
}
