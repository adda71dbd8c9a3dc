//! Bounds the memory that copies of ART's tables take.

use std::cell::Cell;
use std::rc::Rc;

pub const BUDGET: u64 = 256 << 20;

/// The memory that copies from all processes may still take.
#[derive(Clone)]
pub struct Budget(Rc<Cell<u64>>);

/// Gives its bytes back when dropped.
pub struct Claim(Budget, u64);

impl Budget {
    pub fn new(bytes: u64) -> Budget {
        Budget(Rc::new(Cell::new(bytes)))
    }

    pub fn claim(&self, bytes: u64) -> Option<Claim> {
        self.0.set(self.0.get().checked_sub(bytes)?);
        Some(Claim(self.clone(), bytes))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.0.update(|left| left + self.1);
    }
}
