//! The methods of all of an app's dex files, by name and by index.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Body, name_and_descriptor};
use super::position::{DexPosition, dex_line, dex_position};
use super::{Dex, DexMethod, dex_methods};
use crate::bytes::Bytes;

const SIGNATURE_OFFSET: usize = 12;

/// A method of a [`Catalog`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodId(usize);

#[derive(Default)]
pub struct Catalog {
    files: Vec<Bytes>,
    /// Each with the index of its file.
    methods: Vec<(usize, DexMethod)>,
    signatures: FxHashSet<[u8; 20]>,
    by_name: FxHashMap<Vec<u8>, Vec<MethodId>>,
    by_index: FxHashMap<usize, Vec<MethodId>>,
}

impl Catalog {
    /// Adds those of the dex files in `data` that are new, and whose signatures are wanted.
    pub fn add(&mut self, data: &Bytes, is_wanted: impl Fn(&[u8; 20]) -> bool) {
        let methods = dex_methods(data);
        let start = |it: &DexMethod| it.offset.wrapping_sub(it.past_header);
        let known = self.methods.len();
        for of_file in methods.chunk_by(|a, b| start(a) == start(b)) {
            let header = Dex::of(data, &of_file[0]).map(|dex| &data[dex.extent]);
            let signature = header.and_then(|it| it[SIGNATURE_OFFSET..].first_chunk());
            if !signature.is_some_and(|it| is_wanted(it) && self.signatures.insert(*it)) {
                continue;
            }
            for method in of_file {
                let id = MethodId(self.methods.len());
                self.by_name
                    .entry(method.name.clone())
                    .or_default()
                    .push(id);
                self.by_index.entry(method.index).or_default().push(id);
                self.methods.push((self.files.len(), method.clone()));
            }
        }
        if self.methods.len() > known {
            self.files.push(data.clone());
        }
    }

    pub fn has(&self, signature: &[u8; 20]) -> bool {
        self.signatures.contains(signature)
    }

    /// The overloads of `pkg.Class.method`.
    pub(crate) fn named(&self, name: &[u8]) -> &[MethodId] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The one method with this index in its own file that can answer a call of `caller`'s.
    /// `invoked` is what the call names, which a subclass may override.
    pub(crate) fn callee(
        &self,
        caller: MethodId,
        invoked: usize,
        index: usize,
    ) -> Option<MethodId> {
        let describe = |id, index| {
            let (data, method) = self.get(id);
            name_and_descriptor(data, method, index)
        };
        let called = Some(describe(caller, invoked)?);
        let mut fitting =
            (self.by_index.get(&index)?.iter()).filter(|&&it| describe(it, index) == called);
        fitting.next().copied().filter(|_| fitting.next().is_none())
    }

    pub(crate) fn name(&self, id: MethodId) -> &[u8] {
        &self.get(id).1.name
    }

    pub(crate) fn body(&self, id: MethodId) -> Option<Body> {
        let (data, method) = self.get(id);
        Body::of(data, method)
    }

    pub(crate) fn position(&self, id: MethodId, pc: u32) -> Option<DexPosition> {
        let (data, method) = self.get(id);
        dex_position(data, method, method.offset + 2 * u64::from(pc))
    }

    pub(crate) fn line(&self, id: MethodId, pc: u32) -> Option<u32> {
        let (data, method) = self.get(id);
        dex_line(data, method, pc)
    }

    fn get(&self, id: MethodId) -> (&[u8], &DexMethod) {
        let (file, method) = &self.methods[id.0];
        (&self.files[*file], method)
    }
}
