//! Code of a file that runs from anonymous memory.
//!
//! Wine copies the sections of a Windows image that do not start on a page of the file. Some
//! programs move their own code to huge pages. Either way the file's other parts stay mapped
//! nearby, and tell which file it is.

use std::sync::Arc;

use frameperf_perfdata::Mmap;
use frameperf_symbols::{Binary, Segment};
use frameperf_unwind::Mapping;

use super::image::Image;
use super::system::Space;
use crate::kernel::{procfs, sys};
use crate::libraries::{map_name, mapped_file};

const PAGE: u64 = 4096;
/// Windows puts each image, and each allocation, at a multiple of this.
const WINDOWS_GRAIN: u64 = 64 << 10;

type Region = Mapping<Option<Arc<Image>>>;

/// A part of an anonymous mapping that holds a file's code.
pub struct Copy {
    pub start: u64,
    pub len: u64,
    pub file_offset: u64,
    pub image: Arc<Image>,
}

pub fn may_hold_copy(mmap: &Mmap) -> bool {
    let is_huge_pages = mmap.path.starts_with(b"/anon_hugepage");
    is_huge_pages || (mmap.path.starts_with(b"//anon") || mmap.path.starts_with(b"[anon"))
}

/// What `mmap` holds of the files that it replaces or follows. `space` is as it was before.
pub fn find(mmap: &Mmap, space: &Space) -> Vec<Copy> {
    let all = space.iter().as_slice();
    let earlier = all[..all.partition_point(|it| it.start < end_of(mmap))].iter();
    let overlapped = earlier.clone().rev().take_while(|it| it.end > mmap.start);
    // Wine maps a whole image's room first, and copies some sections into that.
    let below = earlier.rev().skip(overlapped.clone().count()).take(4);
    let below = below.filter(|it| it.value.is_some()).take(1);
    let mut copies = overlapped.chain(below).map(|it| copies_of(it, mmap));
    copies.find(|it| !it.is_empty()).unwrap_or_default()
}

/// Whether to read the process's mappings for [`origin`], which is too slow to do for each piece
/// of code that a JIT compiler makes.
pub fn is_suspect(mmap: &Mmap, space: &Space) -> bool {
    let replaces_file = (space.find(mmap.start)).is_some_and(|it| binary_of(it).is_some());
    let follows_header = matches!(mmap.start % WINDOWS_GRAIN, 0x1000 | 0x2000);
    let is_ntdll =
        |it: &Region| (it.value.as_ref()).is_some_and(|it| it.path.ends_with(b"/ntdll.so"));
    replaces_file || (follows_header && space.iter().any(is_ntdll))
}

/// The mapping of the start of the file whose code would lie where `mmap` does. The kernel tells
/// of none but executable mappings, so `maps` is the process's own list.
pub fn origin<'m>(mmap: &Mmap, maps: &'m [u8]) -> Option<Mmap<'m>> {
    let earlier = procfs::mappings(mmap.pid, maps).take_while(|it| it.start < mmap.start);
    let start = (earlier.filter(|it| it.file_offset == 0 && map_name::is_file(it.path))).last()?;
    let binary = Binary::from_file(mapped_file::open(&start, None)?).ok()?;
    let bias = bias_of(start.start, 0, binary.segments().first()?);
    let reaches = |segment: &Segment| {
        let end = bias
            .wrapping_add(segment.address)
            .saturating_add(segment.size);
        segment.executable && end > mmap.start
    };
    binary.segments().iter().any(reaches).then_some(start)
}

fn end_of(mmap: &Mmap) -> u64 {
    mmap.start.saturating_add(mmap.len)
}

fn binary_of(region: &Region) -> Option<(&Arc<Image>, &Binary)> {
    let image = region.value.as_ref().filter(|it| !it.is_java_code())?;
    Some((image, image.module()?.binary()))
}

/// From a linked address to a running one, if `segment` is mapped with `file_offset` at `start`.
fn bias_of(start: u64, file_offset: u64, segment: &Segment) -> u64 {
    (start.wrapping_sub(file_offset))
        .wrapping_add(segment.file_offset)
        .wrapping_sub(segment.address)
}

fn copies_of(region: &Region, mmap: &Mmap) -> Vec<Copy> {
    let Some((image, binary)) = binary_of(region) else {
        return Vec::new();
    };
    // An ELF file's mapping starts on a page, which may lie before its segment.
    let slack = if binary.is_pe() { 0 } else { PAGE - 1 };
    let is_mapped = |it: &&Segment| {
        let offsets = it.file_offset.saturating_sub(slack)..it.file_offset.saturating_add(it.size);
        offsets.contains(&region.file_offset)
    };
    let mut copies = Vec::new();
    for mapped in binary.segments().iter().filter(is_mapped) {
        let bias = bias_of(region.start, region.file_offset, mapped);
        for code in binary.segments().iter().filter(|it| it.executable) {
            let code_start = bias.wrapping_add(code.address);
            let start = code_start.max(mmap.start);
            let end = code_start.saturating_add(code.size).min(end_of(mmap));
            let is_copy = || match binary.is_pe() {
                true => is_section(mmap, bias, code_start..end),
                false => has_code(mmap.pid, start..end, bias, binary),
            };
            if start < end && is_copy() {
                copies.push(Copy {
                    start,
                    len: end - start,
                    file_offset: code.file_offset + (start - code_start),
                    image: Arc::clone(image),
                });
            }
        }
    }
    copies
}

/// Windows code is often patched or decrypted in place, so its bytes prove nothing. What must be
/// ruled out is other code at the place of an image that was unloaded, of which no record tells.
fn is_section(mmap: &Mmap, base: u64, code: std::ops::Range<u64>) -> bool {
    // This is the room for a new image.
    if mmap.start <= base {
        return false;
    }
    let is_as_loaded = mmap.start == code.start && !mmap.start.is_multiple_of(WINDOWS_GRAIN);
    is_as_loaded || {
        let maps = procfs::maps(mmap.pid, &procfs::threads(mmap.pid));
        origin(mmap, &maps).is_some_and(|it| it.start == base)
    }
}

/// Whether the process has the file's bytes at the start of `place`.
fn has_code(pid: u32, place: std::ops::Range<u64>, bias: u64, binary: &Binary) -> bool {
    let mut running = vec![0; (place.end - place.start).min(PAGE) as usize];
    let is_read =
        sys::read_memory(pid, place.start, &mut running).is_ok_and(|it| it == running.len());
    let is_telling = running.iter().any(|&it| it != running[0]);
    is_read
        && is_telling
        && binary.read(place.start.wrapping_sub(bias), running.len()) == Some(&running)
}
