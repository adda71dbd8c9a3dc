//! Finds the symbols that samples hit, so that the recording can carry them.
//!
//! A large library's symbols take long to load, so that happens on a thread of its own.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use frameperf_perfdata::{CpuMode, EmbeddedSymbol, Sample, Writer, context};
use frameperf_symbols::lookup::PairMap;
use frameperf_symbols::printable;
use frameperf_unwind::Mapping;
use rustc_hash::{FxHashMap, FxHashSet};

use super::image::Image;
use super::kernel_names::KernelNames;
use super::system::Space;

/// Forgetting an address only costs a second look-up, so a bound keeps memory flat.
const MOST_REMEMBERED: usize = 60_000;
/// Spares the thread most wake-ups, and still has names back well before their samples are written.
const SEND_INTERVAL: Duration = Duration::from_millis(100);

enum Hit {
    /// The kernel's number in the recording, and an address.
    Kernel(usize, u64),
    /// An offset in the file.
    File(Arc<Image>, u64),
}

enum Job {
    Name(Vec<Hit>),
    Prepare(Arc<Image>),
}

enum Answer {
    Functions(usize, Functions),
    Unreadable(Arc<Image>),
}

#[derive(Default)]
struct Functions {
    named: Vec<EmbeddedSymbol>,
    unnamed: Vec<EmbeddedSymbol>,
}

pub struct Hits {
    /// The kernel's number in the recording.
    pub kernel: Option<usize>,
    /// The places that were sent already: by binary and low half, the high half.
    sent: PairMap,
    /// The last sample's chain and generation.
    previous: (Vec<u64>, u64),
    unsent: Vec<Hit>,
    sent_at: Instant,
    jobs: Sender<Job>,
    answers: Receiver<Answer>,
}

impl Hits {
    pub fn start() -> io::Result<Hits> {
        let (jobs, taken) = mpsc::channel();
        let (answer, answers) = mpsc::channel();
        let thread = std::thread::Builder::new().name("symbols".into());
        thread.spawn(move || {
            let _patience = crate::kernel::sys::Patience::begin();
            Namer::default().run(&taken, &answer);
        })?;
        Ok(Hits {
            kernel: None,
            sent: PairMap::default(),
            previous: Default::default(),
            unsent: Vec::new(),
            sent_at: Instant::now(),
            jobs,
            answers,
        })
    }

    /// Indexes a file's unwind tables ahead of its first sample, if they come without an index.
    pub fn prepare(&self, image: &Arc<Image>) {
        let module = image.module();
        if module.is_some_and(|module| module.binary().section(".eh_frame_hdr").is_none()) {
            self.send(Job::Prepare(Arc::clone(image)));
        }
    }

    pub fn note(&mut self, sample: &Sample, chain: &[u64], space: &Space) {
        let fresh = &chain[..chain.len() - self.shared_callers(chain, space.generation())];
        let (mut in_kernel, kernel) = (sample.mode == CpuMode::Kernel, self.kernel);
        let mut latest: Option<&Mapping<_>> = None;
        let places = std::iter::once(&sample.ip)
            .chain(fresh)
            .filter_map(|&word| {
                if word >= context::MAX {
                    in_kernel = word == context::KERNEL;
                    return None;
                }
                if in_kernel {
                    return Some((kernel?, word, None));
                }
                let holding = latest.filter(|it| (it.start..it.end).contains(&word));
                let mapping = *latest.insert(holding.or_else(|| space.find(word))?);
                let image = mapping.value.as_ref()?;
                let offset = (word - mapping.start).wrapping_add(mapping.file_offset);
                Some((image.number, offset, Some(image)))
            });
        let key = |number: usize, place: u64| [number as u32, place as u32];
        let mut found = Vec::with_capacity(fresh.len() + 1);
        found.extend(places.inspect(|it| self.sent.prefetch(key(it.0, it.1))));
        if self.sent.len() >= MOST_REMEMBERED {
            self.sent.clear();
        }
        for (number, place, image) in found {
            let (high, known) = ((place >> 32) as u32 & i32::MAX as u32, self.sent.len());
            if self.sent.get_or_insert(key(number, place), high) != high || self.sent.len() > known
            {
                self.unsent.push(match image {
                    Some(image) => Hit::File(Arc::clone(image), place),
                    None => Hit::Kernel(number, place),
                });
            }
        }
    }

    /// Sends the new addresses off, and writes the symbols that have come back.
    pub fn exchange(
        &mut self,
        writer: &mut Writer,
        unreadable: &mut BTreeSet<String>,
    ) -> io::Result<()> {
        if !self.unsent.is_empty() && self.sent_at.elapsed() >= SEND_INTERVAL {
            self.send_hits();
        }
        self.answers
            .try_iter()
            .try_for_each(|answer| answer.store(writer, unreadable))
    }

    pub fn finish(
        mut self,
        writer: &mut Writer,
        unreadable: &mut BTreeSet<String>,
    ) -> io::Result<()> {
        self.send_hits();
        drop(self.jobs);
        self.answers
            .iter()
            .try_for_each(|answer| answer.store(writer, unreadable))
    }

    /// How much of the chain's outer end was noted with the last sample. Most of it, as a rule.
    fn shared_callers(&mut self, chain: &[u64], generation: u64) -> usize {
        let (previous, its_generation) = &mut self.previous;
        let is_comparable = std::mem::replace(its_generation, generation) == generation;
        let pairs = chain.iter().rev().zip(previous.iter().rev());
        let shared = (pairs.take_while(|(now, before)| is_comparable && now == before)).count();
        chain.clone_into(previous);
        shared
    }

    fn send_hits(&mut self) {
        let hits = std::mem::take(&mut self.unsent);
        self.send(Job::Name(hits));
        self.sent_at = Instant::now();
    }

    fn send(&self, job: Job) {
        // Without the thread the recording still has build-ids, and the reader can find names.
        let _ = self.jobs.send(job);
    }
}

impl Answer {
    fn store(self, writer: &mut Writer, unreadable: &mut BTreeSet<String>) -> io::Result<()> {
        match self {
            Answer::Functions(number, functions) => {
                writer.add_symbols(number, &functions.named)?;
                writer.add_unnamed_functions(number, functions.unnamed)?;
            }
            Answer::Unreadable(image) => {
                unreadable.insert(printable(&image.path).into_owned());
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Namer {
    kallsyms: OnceCell<KernelNames>,
    /// A binary's number, and a symbol's address and size.
    named: FxHashSet<(usize, u64, u64)>,
    /// The same for functions without a symbol.
    unnamed: FxHashSet<(usize, u64, u64)>,
}

impl Namer {
    fn run(mut self, jobs: &Receiver<Job>, answers: &Sender<Answer>) {
        for job in jobs {
            match job {
                Job::Prepare(image) => image.module().into_iter().for_each(|it| it.prepare()),
                Job::Name(hits) => {
                    if self
                        .name(&hits)
                        .try_for_each(|answer| answers.send(answer))
                        .is_err()
                    {
                        return;
                    }
                }
            }
        }
    }

    fn name(&mut self, hits: &[Hit]) -> impl Iterator<Item = Answer> {
        let mut found: FxHashMap<usize, (Option<&Arc<Image>>, Functions)> = FxHashMap::default();
        for hit in hits {
            let nearby;
            let (number, image, symbol) = match hit {
                Hit::Kernel(number, address) => {
                    nearby = self
                        .kallsyms
                        .get_or_init(KernelNames::read)
                        .around(*address);
                    (*number, None, nearby.find(*address))
                }
                Hit::File(image, offset) => (image.number, Some(image), image.symbol_at(*offset)),
            };
            let (_, functions) = found.entry(number).or_insert((image, Functions::default()));
            if let Some(symbol) = symbol {
                if self.named.insert((number, symbol.address, symbol.size)) {
                    functions.named.push(EmbeddedSymbol {
                        address: symbol.address,
                        size: symbol.size,
                        name: symbol.name_with_sharers().into_owned(),
                    });
                }
            } else if let Hit::File(image, offset) = hit
                && let Some(extent) = image.module().and_then(|it| it.function_extent(*offset))
                && let size = extent.end.saturating_sub(extent.start)
                && self.unnamed.insert((number, extent.start, size))
            {
                functions.unnamed.push(EmbeddedSymbol {
                    address: extent.start,
                    size,
                    name: Vec::new(),
                });
            }
        }
        // Checked after the names were read, since they may be of the file's next contents.
        found
            .into_iter()
            .map(|(number, (image, functions))| match image {
                Some(image) if image.is_out_of_reach() || !image.is_intact() => {
                    Answer::Unreadable(Arc::clone(image))
                }
                _ => Answer::Functions(number, functions),
            })
    }
}
