//! Turns the stack maps around an address into the bytecode that may be running there.
//!
//! R8 keeps positions only for instructions that can throw. Any other seems to belong to the last
//! such one before it, which may be another method's. So only those count here, as witnesses.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::code_info::{Callee, StackMap};
use super::machine_flow::{MachineFlow, Neighbours};
use super::stored::CompiledMethod;
use super::ways::{Operations, is_loop_head, witnesses};
use crate::dex::body::Body;
use crate::dex::catalog::{Catalog, MethodId};
use crate::dex::position::DexPosition;

const MOST_OVERLOADS: usize = 256;

/// A dex pc, and its line.
pub type DexPlace = (u32, Option<u32>);

/// One call in a stack, and what is known of its place in its method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DexSpan {
    /// As the dex file has it.
    pub method: Vec<u8>,
    /// Of any instruction in it.
    pub position: DexPosition,
    /// Each is evidence by itself: the call is among those places. There may be none.
    pub stretches: Vec<Vec<DexPlace>>,
}

/// Why a method's stack maps are of no use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unplaced {
    NoBytecode,
    /// They are damaged, or do not fit exactly one method of that name.
    Misfit,
}

/// A method, and the index of one of its operations.
type Call = (MethodId, usize);

/// The outer calls are certain. The innermost is among its witnesses, if it has any.
struct Between {
    callers: Vec<Call>,
    method: MethodId,
    witnesses: Operations,
}

pub struct PlacedMethod<'a> {
    catalog: &'a Catalog,
    flow: MachineFlow,
    /// For each stack map, the outermost call first. It ends before a method that is not known.
    calls: Vec<Vec<Call>>,
    bodies: FxHashMap<MethodId, Option<Body>>,
    lines: FxHashMap<Call, Option<u32>>,
    pairs: FxHashMap<(usize, usize), Option<Rc<Between>>>,
}

impl<'a> PlacedMethod<'a> {
    /// `name` is as in `pkg.Class.method`.
    pub fn new(catalog: &'a Catalog, name: &[u8], code: &CompiledMethod) -> Result<Self, Unplaced> {
        match catalog.named(name) {
            [] => Err(Unplaced::NoBytecode),
            overloads => Self::among(catalog, overloads, code).ok_or(Unplaced::Misfit),
        }
    }

    fn among(catalog: &'a Catalog, overloads: &[MethodId], code: &CompiledMethod) -> Option<Self> {
        let info = code.info().filter(|_| overloads.len() <= MOST_OVERLOADS)?;
        let maps = info.stack_maps(code.arch, code.code.len())?;
        let fits = |body: &Body| {
            body.registers == info.registers as usize
                && maps.iter().all(|it| body.index_at(it.pc).is_some())
        };
        let bodies = overloads.iter();
        let mut bodies = bodies.filter_map(|&id| Some((id, catalog.body(id).filter(fits)?)));
        let (method, body) = bodies.next().filter(|_| bodies.next().is_none())?;
        let mut placed = PlacedMethod {
            catalog,
            flow: MachineFlow::of(code.arch, code.code, &maps)?,
            calls: Vec::new(),
            bodies: FxHashMap::from_iter([(method, Some(body))]),
            lines: FxHashMap::default(),
            pairs: FxHashMap::default(),
        };
        let indexes = FxHashMap::from_iter(code.callees.iter().copied());
        let calls = maps.iter().map(|it| placed.calls_at(method, it, &indexes));
        placed.calls = calls.collect::<Option<_>>()?;
        Some(placed)
    }

    fn calls_at(
        &mut self,
        method: MethodId,
        map: &StackMap,
        indexes: &FxHashMap<u64, u32>,
    ) -> Option<Vec<Call>> {
        let mut calls = vec![(method, self.body(method).index_at(map.pc)?)];
        for &(callee, pc) in &map.inlined {
            let index = match callee {
                Callee::Index(index) => Some(index),
                Callee::Address(address) => indexes.get(&address).copied(),
            };
            match index.and_then(|index| self.called(calls[calls.len() - 1], index, pc)) {
                Some(call) => calls.push(call),
                None => break,
            }
        }
        Some(calls)
    }

    fn called(&mut self, (caller, operation): Call, index: u32, pc: u32) -> Option<Call> {
        let invoked = self.body(caller).operations[operation].invoked?;
        let callee = self.catalog.callee(caller, invoked, index as usize)?;
        let body = self.bodies.entry(callee);
        let body = body.or_insert_with(|| self.catalog.body(callee)).as_ref()?;
        Some((callee, body.index_at(pc)?))
    }

    fn body(&self, method: MethodId) -> &Body {
        let body = self.bodies[&method].as_ref();
        body.expect("a call is only made of a method with a body")
    }

    /// The calls at an offset in the code, the outermost first. `None` if no stack map is near.
    pub fn at(&mut self, offset: u64) -> Option<Vec<DexSpan>> {
        let found = match self.flow.around(offset)? {
            Neighbours::Own(map) if self.is_at_loop_head(map) => self.between_any(&[map], &[map]),
            Neighbours::Own(map) | Neighbours::Call(map) => vec![Rc::new(self.at_map(map)?)],
            Neighbours::Between(before, after) => self.between_any(&before, &after),
        };
        // The way into an inlined call may be its caller's code, so the outermost level counts.
        let first = found.iter().min_by_key(|it| it.callers.len())?;
        let level = found
            .iter()
            .filter(|it| it.callers.len() == first.callers.len());
        let level = Vec::from_iter(level);
        let agrees = |it: &&Rc<Between>| it.callers == first.callers && it.method == first.method;
        level.iter().all(agrees).then_some(())?;
        let mut spans = Vec::new();
        for &(method, operation) in &first.callers {
            spans.push(self.span(method, &[&[operation].into()])?);
        }
        let witnesses = Vec::from_iter(level.iter().map(|it| &it.witnesses));
        spans.push(self.span(first.method, &witnesses)?);
        Some(spans)
    }

    fn is_at_loop_head(&self, map: usize) -> bool {
        let last = self.calls[map].last();
        last.is_some_and(|it| is_loop_head(&self.body(it.0).operations, it.1))
    }

    fn at_map(&self, map: usize) -> Option<Between> {
        let (&(method, operation), callers) = self.calls[map].split_last()?;
        let operations = &self.body(method).operations;
        Some(Between {
            callers: callers.to_vec(),
            method,
            witnesses: Operations::from_iter(operations[operation].can_throw.then_some(operation)),
        })
    }

    /// The instruction lies on a way from each map before it to each map after it.
    fn between_any(&mut self, before: &[usize], after: &[usize]) -> Vec<Rc<Between>> {
        // A loop may have lost checks that its first round has, so only a whole round is certain.
        let pairs = match before.iter().find(|it| after.contains(it)) {
            Some(&map) => vec![(map, map)],
            None => Vec::from_iter(
                (before.iter()).flat_map(|&first| after.iter().map(move |&last| (first, last))),
            ),
        };
        let mut found = Vec::new();
        for pair in pairs {
            if !self.pairs.contains_key(&pair) {
                let between = self.between(&self.calls[pair.0], &self.calls[pair.1]);
                self.pairs.insert(pair, between.map(Rc::new));
            }
            // No way in the bytecode means none in the machine code: a call did not return.
            found.extend(self.pairs[&pair].clone());
        }
        found
    }

    /// In the innermost call that both maps lie in, and that can get from one to the other.
    fn between(&self, first: &[Call], last: &[Call]) -> Option<Between> {
        let shared = first.iter().zip(last).take_while(|(a, b)| a == b).count();
        (0..=shared).rev().find_map(|depth| {
            let (&(method, from), &(other, to)) = (first.get(depth)?, last.get(depth)?);
            let operations = &self.body(method).operations;
            let callers = &first[..depth];
            let is_here =
                |calls: &&Vec<Call>| calls.len() == depth + 1 && calls.starts_with(callers);
            let mapped = self.calls.iter().filter(is_here).map(|it| it[depth]);
            let heads = mapped.filter(|it| it.0 == method && is_loop_head(operations, it.1));
            let heads = Operations::from_iter(heads.map(|it| it.1));
            let is_one_call = from == to && first.len().max(last.len()) > depth + 1;
            let found = (method == other).then(|| witnesses(operations, from, to, &heads))?;
            Some(Between {
                callers: callers.to_vec(),
                method,
                witnesses: found.or(is_one_call.then(|| [from].into()))?,
            })
        })
    }

    fn span(&mut self, method: MethodId, witnesses: &[&Operations]) -> Option<DexSpan> {
        let mut stretches = Vec::new();
        for operations in witnesses.iter().filter(|it| !it.is_empty()) {
            let mut places = Vec::new();
            for &operation in *operations {
                let pc = self.body(method).operations[operation].pc;
                let line = self.lines.entry((method, operation));
                places.push((pc, *line.or_insert_with(|| self.catalog.line(method, pc))));
            }
            places.dedup_by(|a, b| a.1.is_some() && a.1 == b.1);
            if !stretches.contains(&places) {
                stretches.push(places);
            }
        }
        Some(DexSpan {
            method: self.catalog.name(method).to_vec(),
            position: self.catalog.position(method, 0)?,
            stretches,
        })
    }
}
