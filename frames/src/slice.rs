//! A named span of one thread, as a capture stores it.

use std::sync::Arc;

use prost::bytes::{Buf, BufMut};
use prost::encoding::{DecodeContext, WireType};
use prost::{DecodeError, Message};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slice {
    pub pid: u32,
    pub tid: u32,
    /// Shared, since a trace has millions of slices with few names.
    pub name: Arc<str>,
    pub start: u64,
    pub end: u64,
    /// A [`Closed`].
    pub closed: i32,
}

/// What ended a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum Closed {
    /// Its own end event.
    ByEnd = 0,
    /// The end of the frame or section around it.
    ByParent = 1,
    /// Nothing: it was open when the data ended.
    Never = 2,
    /// The return of a timed function, whose [`crate::TimedFunction`] counts it too.
    ByReturn = 3,
}

impl Slice {
    pub fn closed(&self) -> Closed {
        self.closed.try_into().unwrap_or_default()
    }

    pub fn set_closed(&mut self, closed: Closed) {
        self.closed = closed.into();
    }

    /// Parents come before their children, and a whole copy before an unfinished one.
    pub(crate) fn order(&self) -> (u64, u32, u32, u64) {
        (self.start, self.pid, self.tid, u64::MAX - self.end)
    }

    fn stored(&self) -> Stored {
        Stored {
            pid: self.pid,
            tid: self.tid,
            name: self.name.to_string(),
            start: self.start,
            end: self.end,
            closed: self.closed,
        }
    }
}

/// prost derives no field that is shared.
#[derive(Message)]
struct Stored {
    #[prost(uint32, tag = "1")]
    pid: u32,
    #[prost(uint32, tag = "2")]
    tid: u32,
    #[prost(string, tag = "3")]
    name: String,
    #[prost(uint64, tag = "4")]
    start: u64,
    #[prost(uint64, tag = "5")]
    end: u64,
    #[prost(int32, tag = "6")]
    closed: i32,
}

impl Message for Slice {
    fn encode_raw(&self, out: &mut impl BufMut) {
        self.stored().encode_raw(out);
    }

    fn encoded_len(&self) -> usize {
        self.stored().encoded_len()
    }

    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        input: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        let mut read = Stored::default();
        read.merge_field(tag, wire_type, input, context)?;
        match tag {
            1 => self.pid = read.pid,
            2 => self.tid = read.tid,
            3 => self.name = read.name.into(),
            4 => self.start = read.start,
            5 => self.end = read.end,
            6 => self.closed = read.closed,
            _ => {}
        }
        Ok(())
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}
