//! Protobuf messages written by field number, so that a test's input shares no schema with the
//! code that reads it.

use prost::encoding::encode_varint;

#[derive(Clone, Default)]
pub struct Proto(pub Vec<u8>);

impl Proto {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn number(mut self, field: u64, value: impl Into<u64>) -> Self {
        encode_varint(field << 3, &mut self.0);
        encode_varint(value.into(), &mut self.0);
        self
    }

    pub fn real(mut self, field: u64, value: f64) -> Self {
        encode_varint(field << 3 | 1, &mut self.0);
        self.0.extend(value.to_le_bytes());
        self
    }

    /// A string, bytes or another message.
    pub fn bytes(mut self, field: u64, value: impl AsRef<[u8]>) -> Self {
        encode_varint(field << 3 | 2, &mut self.0);
        encode_varint(value.as_ref().len() as u64, &mut self.0);
        self.0.extend(value.as_ref());
        self
    }

    pub fn packed(self, field: u64, values: impl IntoIterator<Item = u64>) -> Self {
        let mut column = Vec::new();
        (values.into_iter()).for_each(|value| encode_varint(value, &mut column));
        self.bytes(field, column)
    }
}

impl AsRef<[u8]> for Proto {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
