//! Walks a protobuf message in place.
//!
//! A large trace has tens of millions of events, and `prost` would allocate for most of them. The
//! rarer messages are declared with `prost`.

/// A message that does not follow the wire format.
#[derive(Debug)]
pub struct Malformed;

impl From<prost::DecodeError> for Malformed {
    fn from(_: prost::DecodeError) -> Self {
        Malformed
    }
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// Of 4 or 8 bytes. No message that is walked has one that matters.
    Fixed,
}

/// Why no field could be taken.
#[derive(Debug, PartialEq)]
pub enum Stop {
    Cut,
    Invalid,
}

impl From<Stop> for Malformed {
    fn from(_: Stop) -> Self {
        Malformed
    }
}

#[inline]
pub fn take_varint(bytes: &mut &[u8]) -> Result<u64, Stop> {
    if let [first @ ..0x80, rest @ ..] = *bytes {
        *bytes = rest;
        return Ok(u64::from(*first));
    }
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *bytes = &bytes[index + 1..];
            return Ok(value);
        }
    }
    Err(match bytes.len() {
        ..10 => Stop::Cut,
        _ => Stop::Invalid,
    })
}

/// The next field's number and value, or `None` at the message's end.
#[inline(always)]
pub fn take_field<'a>(bytes: &mut &'a [u8]) -> Result<Option<(u64, Value<'a>)>, Stop> {
    if bytes.is_empty() {
        return Ok(None);
    }
    let tag = take_varint(bytes)?;
    let value = match tag & 7 {
        0 => Value::Number(take_varint(bytes)?),
        2 => {
            let length = take_varint(bytes)?.try_into().unwrap_or(usize::MAX);
            Value::Bytes(bytes.split_off(..length).ok_or(Stop::Cut)?)
        }
        kind @ (1 | 5) => {
            let length = if kind == 1 { 8 } else { 4 };
            bytes.split_off(..length).ok_or(Stop::Cut)?;
            Value::Fixed
        }
        _ => return Err(Stop::Invalid),
    };
    Ok(Some((tag >> 3, value)))
}

/// The first fields of a flat message, by number. One that is absent is 0 or empty.
pub struct Flat<'a>([Value<'a>; 8]);

impl<'a> Flat<'a> {
    #[inline]
    pub fn of(mut message: &'a [u8]) -> Result<Self, Malformed> {
        let mut fields = [Value::Fixed; 8];
        while let Some((number, value)) = take_field(&mut message)? {
            if number < 8 {
                fields[number as usize] = value;
            }
        }
        Ok(Flat(fields))
    }

    pub fn number(&self, field: usize) -> u64 {
        match self.0[field] {
            Value::Number(number) => number,
            _ => 0,
        }
    }

    /// A field of 32 bits, such as a tid.
    pub fn id(&self, field: usize) -> u32 {
        self.number(field) as u32
    }

    pub fn bytes(&self, field: usize) -> &'a [u8] {
        match self.0[field] {
            Value::Bytes(bytes) => bytes,
            _ => &[],
        }
    }
}
