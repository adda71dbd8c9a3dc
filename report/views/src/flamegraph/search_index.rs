//! The stacks that a flame graph's search counts, whether or not they are drawn.
//!
//! A share of stacks that hold any of several functions cannot be summed from the functions' own
//! shares, so the file carries the stacks. `script/search_index.js` reads them.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use frameperf_symbols::parallel;
use serde::Serialize;

use super::thinner::Thinner;
use crate::escape::printable;

/// More distinct stacks would make the file slow to write and to open, so they are thinned.
const MOST_STACKS: usize = 40_000;
/// Into how many equal steps thinning divides the total.
const THINNED_STACKS: u64 = 20_000;
/// How many names or stacks are deflated together, on one core.
const PART_LENGTH: usize = 4096;

/// One node of a call tree.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// 0 for a thread.
    pub depth: usize,
    pub callee: Callee<'a>,
    /// The weight of the samples that end here.
    pub own: u64,
}

#[derive(Debug, Clone, Copy)]
pub enum Callee<'a> {
    /// `None` where threads are merged.
    Thread(Option<&'a str>),
    /// By a number that is small enough to index a list.
    Function(usize),
}

#[derive(Debug)]
pub struct SearchIndex {
    elements: String,
}

impl SearchIndex {
    /// `calls` lists the tree depth first, and `name_of` names a function by its number.
    pub fn new<'a, Calls: Iterator<Item = Call<'a>>>(
        calls: impl Fn() -> Calls,
        total: u64,
        name_of: impl Fn(usize) -> &'a str,
    ) -> io::Result<Self> {
        let mut stacks = Stacks::of(calls(), 0, MOST_STACKS);
        let is_thinned = stacks.rows.len() > MOST_STACKS;
        if is_thinned {
            stacks = Stacks::of(calls(), total / THINNED_STACKS, usize::MAX);
        }
        let names = Vec::from_iter(stacks.functions.iter().map(|&it| printable(name_of(it))));
        let threads = Vec::from_iter(stacks.threads.iter().map(|it| it.map(printable)));
        let lists = [
            packed("threads", &threads)?,
            packed("names", &names)?,
            packed("stacks", &stacks.rows)?,
        ];
        let lists = lists.concat();
        let elements = format!("<g id=\"index\" data-thinned=\"{is_thinned}\">\n{lists}</g>\n");
        Ok(Self { elements })
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.elements.len()
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.elements.as_bytes())
    }
}

#[derive(Default)]
struct Stacks<'a> {
    threads: Vec<Option<&'a str>>,
    /// Their numbers, in the order of first use.
    functions: Vec<usize>,
    /// A stack's weight, how many entries it shares with the one before, and its other entries.
    /// The first entry is a place in `threads`, and the others are places in `functions`.
    rows: Vec<Vec<u64>>,
}

impl<'a> Stacks<'a> {
    /// Stacks that weigh less than `step` are thinned, but each function keeps one, so that it can
    /// be found. Stops once there are over `most`.
    fn of(calls: impl Iterator<Item = Call<'a>>, step: u64, most: usize) -> Self {
        let mut stacks = Self::default();
        let mut places: Vec<Option<u32>> = Vec::new();
        let mut path: Vec<u64> = Vec::new();
        let mut thinner = Thinner::new(step);
        let (mut shared, mut has_new_function) = (0, false);
        for Call { depth, callee, own } in calls {
            path.truncate(depth);
            shared = shared.min(depth);
            path.push(match callee {
                Callee::Thread(name) => {
                    stacks.threads.push(name);
                    stacks.threads.len() as u64 - 1
                }
                Callee::Function(number) => {
                    places.resize(places.len().max(number + 1), None);
                    u64::from(*places[number].get_or_insert_with(|| {
                        has_new_function = true;
                        stacks.functions.push(number);
                        stacks.functions.len() as u32 - 1
                    }))
                }
            });
            let weight = match own == 0 || own >= step || has_new_function {
                true => own,
                false => thinner.weigh(own),
            };
            if weight == 0 {
                continue;
            }
            (stacks.rows).push([&[weight, shared as u64], &path[shared..]].concat());
            (shared, has_new_function) = (path.len(), false);
            if stacks.rows.len() > most {
                break;
            }
        }
        stacks
    }
}

/// Elements that hold a list in parts, each as JSON, deflated, in base 64.
fn packed<T: Serialize + Sync>(list: &str, items: &[T]) -> io::Result<String> {
    let pack = |(): &mut (), part: &&[T]| {
        let mut deflater = ZlibEncoder::new(Vec::new(), Compression::new(3));
        deflater.write_all(&serde_json::to_vec(part)?)?;
        let text = STANDARD.encode(deflater.finish()?);
        Ok(format!("<metadata class=\"{list}\">{text}</metadata>\n"))
    };
    let parts = Vec::from_iter(items.chunks(PART_LENGTH));
    parallel::map(&parts, || (), pack).into_iter().collect()
}
