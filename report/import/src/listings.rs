//! Reads the instructions and source lines of the functions that a user asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use frameperf_profile::{Address, Likeness};
use frameperf_profile::{FileLine, Function, Id, Instruction, Listing, Location, Place, Profile};
use frameperf_symbols::{Binary, DebugInfo, SourceFrame, demangle, disassemble, printable};

use crate::images::{Image, ImageId, Images};

/// A listing for each function that `name` may mean. `sampled` has every location, with its image.
pub fn read(
    name: &str,
    profile: &Profile,
    images: &Images,
    sampled: impl Iterator<Item = (ImageId, Id<Location>)>,
) -> Vec<Listing> {
    let is_wanted = profile.functions.map(|it| Likeness::of(name, it).is_some());
    let mut hits: BTreeMap<Id<Function>, (ImageId, Vec<Location>)> = BTreeMap::new();
    for (image, location) in sampled {
        let location = profile.locations[location];
        if is_wanted[location.function.index()] {
            let entry = hits.entry(location.function);
            entry.or_insert((image, Vec::new())).1.push(location);
        }
    }
    let kernel_offsets = images.kernel_offsets();
    let read_one = |(function, (image, locations)): (_, (_, Vec<_>))| {
        let image = images.get(image);
        let mut reader = Reader {
            images,
            image,
            debug_info: images.debug_info(image),
            function: &profile.functions[function],
            listing: profile.empty_listing(function),
        };
        reader.read(&locations);
        (reader.listing).with_addresses(|it| Address(kernel_offsets.shown(image.origin, it.0)))
    };
    hits.into_iter().map(read_one).collect()
}

struct Reader<'r, 'a> {
    images: &'r Images<'a>,
    image: &'r Image<'a>,
    debug_info: Option<&'r DebugInfo>,
    function: &'r Function,
    listing: Listing,
}

impl<'r> Reader<'r, '_> {
    fn read(&mut self, sampled: &[Location]) {
        let mut extents = BTreeSet::new();
        for location in sampled {
            let Address(address) = location.address;
            let Some((range, name)) = self.extent(location) else {
                self.add_place(address, !location.is_inlined);
                continue;
            };
            let is_own = !location.is_inlined || name == self.function.raw_name();
            self.add_place(address, is_own);
            extents.insert((range.start, range.end, name, is_own));
        }
        let code = self.images.proven_code(self.image);
        match &code {
            Ok(_) if extents.is_empty() => self.lack_disassembly(
                "no symbol says where the function starts and ends; \
                 pass the folder of an unstripped copy to --symdir",
            ),
            Ok(_) => {}
            Err(reason) => self.lack_disassembly(reason),
        }
        for (start, end, name, is_own) in extents {
            self.listing.symbols.insert(Address(start), self.show(name));
            self.add_place(start, is_own);
            if let Ok((code, debug)) = code {
                self.add_instructions(code, debug, start..end, is_own);
            }
        }
        if self.listing.places.values().all(|it| it.line.is_none()) {
            let reason = self.images.why_no_lines(self.image);
            (self.listing.source_gaps).push(format!("no source lines: {reason}"));
        }
    }

    /// The addresses and the name of the function in which a location's code lies.
    fn extent(&self, location: &Location) -> Option<(Range<u64>, &'r [u8])> {
        let Address(address) = location.address;
        let is_ours = self.function.is_delimited && !location.is_inlined;
        self.images.symbol_extent(self.image, address).or_else(|| {
            let extent = self.images.function_extent(self.image, address)?;
            is_ours.then_some((extent, self.function.raw_name()))
        })
    }

    fn lack_disassembly(&mut self, reason: &str) {
        (self.listing.disassembly_gaps).push(format!("no disassembly: {reason}"));
    }

    /// Of a function that only inlined ours, takes the instructions that came from ours.
    fn add_instructions(
        &mut self,
        code: &Binary,
        debug: Option<&Binary>,
        range: Range<u64>,
        is_own: bool,
    ) {
        let shift = self.image.shift();
        let linked = range.start.wrapping_add(shift)..range.end.wrapping_add(shift);
        let disassembly = match disassemble(code, debug, linked) {
            Ok(disassembly) => disassembly,
            Err(error) => return self.lack_disassembly(&error.to_string()),
        };
        if disassembly.may_hide_data {
            let gap = "the binary has no mapping symbols, so constants among its code are shown \
                       as instructions; pass the folder of an unstripped copy to --symdir";
            self.listing.disassembly_gaps.push(gap.to_owned());
        }
        for decoded in disassembly.instructions {
            let address = decoded.address.wrapping_sub(shift);
            if !self.add_place(address, is_own) {
                continue;
            }
            let target = decoded.target.map(|it| it.wrapping_sub(shift));
            let text = match target.and_then(|target| self.name_target(target, &range)) {
                Some(name) => format!("{} <{name}>", decoded.text),
                None => decoded.text,
            };
            let size = decoded.size;
            (self.listing.instructions).insert(Address(address), Instruction { size, text });
        }
    }

    fn name_target(&self, target: u64, function: &Range<u64>) -> Option<String> {
        if function.contains(&target) && target != function.start {
            return Some(format!("+{:#x}", target - function.start));
        }
        let (range, name) = self.images.symbol_extent(self.image, target)?;
        Some(match target.wrapping_sub(range.start) {
            0 => self.show(name),
            offset => format!("{}+{offset:#x}", self.show(name)),
        })
    }

    /// Returns whether the address holds code of our function.
    fn add_place(&mut self, address: u64, is_own: bool) -> bool {
        let frames = self.debug_info.map(|it| it.frames(address));
        let frames =
            frames.unwrap_or_else(|| Vec::from_iter(self.images.go_source(self.image, address)));
        let is_ours = |it: &SourceFrame| it.function.as_deref() == Some(self.function.raw_name());
        let own = match is_own {
            true => frames.len().checked_sub(1),
            false => frames.iter().position(is_ours),
        };
        let Some(own) = own else {
            return is_own;
        };
        let line = self.line(address, &frames[own]);
        let inlined = frames[..own].first().map(|frame| {
            let name = self.show(frame.function.as_deref().unwrap_or(b"unknown"));
            (name, self.line(address, frame))
        });
        let place = Place { line, inlined };
        self.listing.places.insert(Address(address), place);
        true
    }

    fn line(&mut self, address: u64, frame: &SourceFrame) -> Option<FileLine> {
        let (file, number) = (frame.file.clone()?, frame.line?);
        if self.listing.compiled_sources.of(&file).is_empty() {
            let compiled = self.images.compiled_source(self.image, address, &file);
            self.listing.compiled_sources.add(&file, compiled);
        }
        Some(FileLine { file, number })
    }

    fn show(&self, name: &[u8]) -> String {
        match self.images.options.keep_mangled {
            true => printable(name).into_owned(),
            false => demangle(name).into_owned(),
        }
    }
}
