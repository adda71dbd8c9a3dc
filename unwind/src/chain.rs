//! The result of unwinding one sample.

/// Keeps a chain within one perf record, and ends a walk that goes round in circles.
pub(crate) const MOST_FRAMES: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ChainEnd {
    /// It reached the entry point of the thread, of a fiber or of the loader.
    Whole,
    /// It reached the entry point with the help of the thread's other samples.
    Joined,
    /// The next frame lies beyond the copied part of the stack, or needs a register that was not given.
    #[default]
    StackEnded,
    /// An address lies in no known mapping.
    Unmapped,
    /// It met code that has no rule. Any frames beyond that code come from frame pointers, and
    /// may lack a caller.
    NoUnwindInfo,
    /// A rule could not be applied, or gave an impossible frame.
    BadFrame,
    TooDeep,
}

/// Where a function was, in its code and on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StackFrame {
    pub address: u64,
    pub sp: u64,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Chain {
    addresses: Vec<u64>,
    stack_pointers: Vec<u64>,
    pub(crate) end: ChainEnd,
}

impl Chain {
    /// Leaf first. Callers' addresses lie within their call instructions. A frame of ART's
    /// interpreter is followed by the address of the dex instruction that it is running.
    pub fn addresses(&self) -> &[u64] {
        &self.addresses
    }

    pub fn end(&self) -> ChainEnd {
        self.end
    }

    pub(crate) fn len(&self) -> usize {
        self.addresses.len()
    }

    pub(crate) fn frames(
        &self,
    ) -> impl DoubleEndedIterator<Item = StackFrame> + ExactSizeIterator + Clone {
        let pairs = self.addresses.iter().zip(&self.stack_pointers);
        pairs.map(|(&address, &sp)| StackFrame { address, sp })
    }

    #[inline]
    pub(crate) fn push(&mut self, frame: StackFrame) {
        self.addresses.push(frame.address);
        self.stack_pointers.push(frame.sp);
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.addresses.truncate(len);
        self.stack_pointers.truncate(len);
    }
}

impl Clone for Chain {
    fn clone(&self) -> Chain {
        let mut chain = Chain::default();
        chain.clone_from(self);
        chain
    }

    fn clone_from(&mut self, source: &Chain) {
        self.addresses.clone_from(&source.addresses);
        self.stack_pointers.clone_from(&source.stack_pointers);
        self.end = source.end;
    }
}
