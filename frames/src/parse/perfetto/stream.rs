//! From a stream of bytes to packets: framing, gzip, and packets that hold compressed packets.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

use super::wire::{Stop, Value, take_field, take_varint};
use crate::error::Error;

/// How many of a file's first bytes [`is_trace`] wants.
pub const HEAD_LENGTH: usize = 4096;

const GZIP: [u8; 2] = [0x1f, 0x8b];
/// Field 1, with a length.
const PACKET_TAG: u8 = 0x0a;
const ZLIB_PACKETS: u64 = 50;
const ZSTD_PACKETS: u64 = 133;
/// Perfetto's own writer cannot state a greater length.
const LONGEST_PACKET: u64 = 1 << 28;
/// Traces shrink three to ten times. What grows far more than that is not a trace.
const MOST_GROWTH: u64 = 100;
const ALWAYS_INFLATED: u64 = 16 << 20;
const BUFFER: usize = 1 << 17;

/// Whether a file that begins with `head` is a Perfetto trace, plain or gzipped.
///
/// The format has no magic number, and text may begin with the same byte, a newline. So the first
/// packets must be well formed as far as they go, and must not be text.
pub fn is_trace(head: &[u8]) -> bool {
    let mut head = &head[..head.len().min(HEAD_LENGTH)];
    let mut inflated = Vec::new();
    if head.starts_with(&GZIP) {
        // The head ends in mid-stream, which is an error that leaves what came before it.
        let _ = (MultiGzDecoder::new(head).take(HEAD_LENGTH as u64)).read_to_end(&mut inflated);
        head = &inflated;
    }
    let is_text = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    !head.iter().all(is_text) && begins_with_packets(head)
}

fn begins_with_packets(mut head: &[u8]) -> bool {
    for _ in 0..3 {
        let length = match head.split_off_first() {
            Some(&PACKET_TAG) => take_varint(&mut head),
            other => return other.is_none(),
        };
        let Ok(length @ ..=LONGEST_PACKET) = length else {
            return length == Err(Stop::Cut);
        };
        let is_cut = head.len() < length as usize;
        let mut packet;
        (packet, head) = head.split_at(head.len().min(length as usize));
        loop {
            match take_field(&mut packet) {
                Ok(Some((1.., _))) => {}
                Ok(None) => break,
                Ok(Some(_)) | Err(Stop::Invalid) => return false,
                Err(Stop::Cut) => return is_cut,
            }
        }
    }
    true
}

/// How the packets came to an end.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Whole,
    Cut,
    Damaged,
}

/// Hands each packet to `visit`. Returns how they ended, and how many compressed packets could not
/// be read to their end.
pub fn for_each_packet(
    source: &mut dyn Read,
    visit: &mut dyn FnMut(&[u8]),
) -> Result<(Ending, u64), Error> {
    let meter = Meter::default();
    let mut magic = Vec::new();
    Read::take(&mut *source, 2).read_to_end(&mut magic)?;
    let file = Metered {
        source,
        meter: &meter,
    };
    let mut file = BufReader::with_capacity(BUFFER, magic.as_slice().chain(file));
    let mut broken = 0;
    let mut visit_outer = |packet: &[u8]| {
        let Some((field, packed)) = compressed_part(packet) else {
            return visit(packet);
        };
        let ending = match field {
            ZLIB_PACKETS => meter.split_inflated(ZlibDecoder::new(packed), visit),
            _ => StreamingDecoder::new(packed)
                .map_or(Ending::Damaged, |it| meter.split_inflated(it, visit)),
        };
        broken += u64::from(ending != Ending::Whole);
    };
    let ending = match magic == GZIP {
        true => meter.split_inflated(MultiGzDecoder::new(file), &mut visit_outer),
        false => split(&mut file, &mut visit_outer),
    };
    match meter.failure.take() {
        Some(failure) => Err(failure),
        None => Ok((ending, broken)),
    }
}

fn compressed_part(mut packet: &[u8]) -> Option<(u64, &[u8])> {
    loop {
        if let (field @ (ZLIB_PACKETS | ZSTD_PACKETS), Value::Bytes(packed)) =
            take_field(&mut packet).ok()??
        {
            return Some((field, packed));
        }
    }
}

fn split(source: &mut dyn BufRead, visit: &mut dyn FnMut(&[u8])) -> Ending {
    let mut packet = Vec::new();
    loop {
        match read_packet(source, &mut packet) {
            Ok(true) => visit(&packet),
            Ok(false) => return Ending::Whole,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ending::Cut,
            Err(_) => return Ending::Damaged,
        }
    }
}

/// Whether there was another.
fn read_packet(source: &mut dyn BufRead, packet: &mut Vec<u8>) -> io::Result<bool> {
    match source.fill_buf()?.first() {
        None => return Ok(false),
        Some(&PACKET_TAG) => source.consume(1),
        Some(_) => return Err(ErrorKind::InvalidData.into()),
    }
    packet.clear();
    let length = loop {
        let mut byte = [0];
        source.read_exact(&mut byte)?;
        packet.extend(byte);
        match take_varint(&mut &packet[..]) {
            Ok(length @ ..=LONGEST_PACKET) => break length as usize,
            Err(Stop::Cut) => {}
            _ => return Err(ErrorKind::InvalidData.into()),
        }
    };
    // The length is not trusted: the packet grows only with the bytes that come.
    packet.clear();
    while packet.len() < length {
        let available = source.fill_buf()?;
        let count = available.len().min(length - packet.len());
        if count == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        packet.extend_from_slice(&available[..count]);
        source.consume(count);
    }
    Ok(true)
}

/// Compares what was inflated with what was read. It also keeps the failures that refuse the whole
/// trace, which a decompressor would pass on as mere damage.
#[derive(Default)]
struct Meter {
    read: Cell<u64>,
    inflated: Cell<u64>,
    failure: Cell<Option<Error>>,
    has_failed: Cell<bool>,
}

impl Meter {
    fn split_inflated(&self, source: impl Read, visit: &mut dyn FnMut(&[u8])) -> Ending {
        let meter = self;
        split(&mut BufReader::new(Inflated { source, meter }), visit)
    }

    fn fail(&self, failure: Error) -> io::Error {
        if !self.has_failed.replace(true) {
            self.failure.set(Some(failure));
        }
        ErrorKind::Other.into()
    }
}

struct Metered<'a> {
    source: &'a mut dyn Read,
    meter: &'a Meter,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.meter.has_failed.get() {
            match self.source.read(buffer) {
                Ok(count) => {
                    self.meter.read.update(|it| it + count as u64);
                    return Ok(count);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(self.meter.fail(error.into())),
            }
        }
        Ok(0)
    }
}

struct Inflated<'a, R> {
    source: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Inflated<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let meter = self.meter;
        if meter.inflated.get() > ALWAYS_INFLATED.max(meter.read.get() * MOST_GROWTH) {
            return Err(meter.fail(Error::Perfetto(
                "inflates to over 100 times its size, as no real one does; record it again \
                 without compression",
            )));
        }
        let count = self.source.read(buffer)?;
        meter.inflated.update(|it| it + count as u64);
        Ok(count)
    }
}
