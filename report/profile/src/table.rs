//! Tables indexed by typed ids, so that a thread's id cannot index the functions.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use derive_where::derive_where;
use rustc_hash::FxBuildHasher;

/// Numbers things from 0, in the order of their first use.
pub type Numbering<T> = indexmap::IndexSet<T, FxBuildHasher>;
/// The same, with a value for each.
pub type NumberedMap<K, V> = indexmap::IndexMap<K, V, FxBuildHasher>;

/// A row of a [`Table<T>`]. Counting from one inside keeps an `Option<Id>` at four bytes.
// A plain `derive` would demand the same traits of `T`.
#[derive_where(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id<T>(NonZeroU32, PhantomData<fn() -> T>);

impl<T> Id<T> {
    pub const fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32), PhantomData)
    }

    pub const fn index(self) -> usize {
        (self.0.get() - 1) as usize
    }
}

impl<T> fmt::Debug for Id<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "#{}", self.index())
    }
}

/// Rows that only grow, each known by its [`Id`].
#[derive(Debug, Clone)]
#[derive_where(Default)]
pub struct Table<T>(Vec<T>);

impl<T> Table<T> {
    pub fn push(&mut self, row: T) -> Id<T> {
        self.0.push(row);
        Id::new(self.0.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Starts to fetch a row that will soon be read.
    #[inline]
    pub fn prefetch(&self, id: Id<T>) {
        frameperf_symbols::lookup::prefetch(&self.0, id.index());
    }

    /// A value for each row, at its id's index.
    pub fn map<U>(&self, value_of: impl FnMut(&T) -> U) -> Vec<U> {
        self.0.iter().map(value_of).collect()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Id<T>, &T)> + ExactSizeIterator {
        self.0.iter().enumerate().map(|(i, row)| (Id::new(i), row))
    }
}

impl<T> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(rows: I) -> Self {
        Self(Vec::from_iter(rows))
    }
}

impl<T> Index<Id<T>> for Table<T> {
    type Output = T;

    fn index(&self, id: Id<T>) -> &T {
        &self.0[id.index()]
    }
}

impl<T> IndexMut<Id<T>> for Table<T> {
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        &mut self.0[id.index()]
    }
}
