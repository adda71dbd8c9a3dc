//! The breakpoints of one process, which follow the libraries that it maps.

use std::io;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::calls::Call;
use super::sequence::{Present, Stream};
use crate::capture::BreakpointHit;
use crate::kernel::breakpoint::{Breakpoint, SLOTS};
use crate::kernel::setup::Setup;
use crate::kernel::sys;

#[derive(Clone)]
struct Place {
    address: u64,
    call: Rc<Call>,
    /// With the time at which it was set. A forked child shares its parent's.
    breakpoint: Option<(Rc<Breakpoint>, u64)>,
    has_failed: bool,
}

#[derive(Default)]
pub struct Breakpoints {
    /// The best first, and one for each key.
    places: Vec<Place>,
    /// By thread, CPU and address: the one event that is heard. A thread that is born while a
    /// breakpoint is being set can get two.
    followed: FxHashMap<(u32, u32, u64), u64>,
}

impl Breakpoints {
    /// `calls` are those in the code that now lies at `addresses`.
    pub fn map(&mut self, addresses: Range<u64>, calls: Vec<(u64, Rc<Call>)>) {
        // The kernel also reports a mapping again when its permissions change.
        let is_still_there = |it: &Place| {
            (calls.iter()).any(|new| new.0 == it.address && Rc::ptr_eq(&new.1, &it.call))
        };
        (self.places).retain(|it| !addresses.contains(&it.address) || is_still_there(it));
        for (address, call) in calls {
            // An equal one at another address is of a library that was unloaded.
            let keeps_its_place = |it: &Place| it.call.rank < call.rank || it.address == address;
            (self.places).retain(|it| it.call.key != call.key || keeps_its_place(it));
            if self.places.iter().all(|it| it.call.key != call.key) {
                self.places.push(Place {
                    address,
                    call,
                    breakpoint: None,
                    has_failed: false,
                });
            }
        }
        self.places.sort_by_key(|it| it.call.rank);
    }

    /// Those of a child that was forked at `time`.
    pub fn inherited(&self, time: u64) -> Breakpoints {
        let mut places = self.places.clone();
        for place in &mut places {
            place.breakpoint.take_if(|(_, set_at)| *set_at > time);
        }
        Breakpoints {
            places,
            ..Breakpoints::default()
        }
    }

    /// Sets the breakpoints that are missing. Returns how each attempt went.
    pub fn arm(&mut self, setup: &Setup, pid: u32) -> Vec<(Rc<Call>, io::Result<()>)> {
        (self.places.iter_mut().skip(SLOTS)).for_each(|place| place.breakpoint = None);
        let best = self.places.iter_mut().take(SLOTS);
        let unset = best.filter(|it| it.breakpoint.is_none() && !it.has_failed);
        let attempts = unset.map(|place| {
            let set = Breakpoint::set(setup, pid, place.address, place.call.window_argument);
            place.has_failed = set.is_err();
            let set = set.map(|it| place.breakpoint = Some((Rc::new(it), sys::monotonic_time())));
            (Rc::clone(&place.call), set)
        });
        attempts.collect()
    }

    pub fn has_more_calls_than_slots(&self) -> bool {
        self.places.len() > SLOTS
    }

    /// `None` for a repeat, and for a breakpoint in code that is gone.
    pub fn present(&mut self, hit: &BreakpointHit) -> Option<Present> {
        let is_hit = |it: &&Place| (it.breakpoint.as_ref()).is_some_and(|it| it.0.has_id(hit.id));
        let place = self.places.iter().find(is_hit)?;
        let followed = self
            .followed
            .entry((hit.tid, hit.cpu, place.address))
            .or_insert(hit.id);
        // The library may have been loaded anew, with a new breakpoint.
        if !place.breakpoint.as_ref()?.0.has_id(*followed) {
            *followed = hit.id;
        }
        (*followed == hit.id).then_some(Present {
            time: hit.time,
            tid: hit.tid,
            stream: Stream {
                function: place.address,
                window: hit.argument,
            },
        })
    }

    pub fn forget_thread(&mut self, tid: u32) {
        self.followed.retain(|&(of, ..), _| of != tid);
    }
}
