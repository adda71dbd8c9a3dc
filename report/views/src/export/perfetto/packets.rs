//! Writes a trace one packet at a time.

use std::io::{self, Write};

use prost::Message;

use super::proto;

pub const TRACK_SEQUENCE: u32 = 1;

pub struct Packets<'a> {
    pub out: &'a mut dyn Write,
    pub buffer: Vec<u8>,
}

impl Packets<'_> {
    pub fn put(&mut self, packet: proto::Packet) -> io::Result<()> {
        self.buffer.clear();
        (proto::Trace { packet }.encode(&mut self.buffer)).map_err(io::Error::other)?;
        self.out.write_all(&self.buffer)
    }
}
