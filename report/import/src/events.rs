//! Which of a recording's events become the profile's.

use frameperf_perfdata::{self as perfdata, AttrFlag, Recording, event_names};
use frameperf_profile::{Event, Id, Table};
use frameperf_symbols::printable;

use crate::counters;

/// Stands for the event of waits while their stacks are read with the samples'.
pub const WAITS: Id<Event> = Id::new(u16::MAX as usize);

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Work,
    /// Samples each thread as it leaves its CPU.
    Wait,
    Wake,
    Other,
}

pub struct Events {
    pub table: Table<Event>,
    /// For each of the recording's events, what its samples are read as, if they are.
    pub rows: Vec<Option<Id<Event>>>,
    pub roles: Vec<Role>,
    pub has_switches: bool,
    /// Whether the recording followed threads on and off their CPUs.
    pub follows_threads: bool,
    pub waits_were_asked_for: bool,
}

impl Events {
    pub fn of(recording: &Recording) -> Self {
        let (events, meta) = (recording.events(), recording.meta());
        let has_switches = events
            .iter()
            .any(|it| it.attr.flag(AttrFlag::ContextSwitch));
        let is_traced = meta.get("trace_offcpu").is_some_and(|it| it == "true");
        let follows_threads = has_switches || is_traced;
        // Where the user's events end, in a recording whose thread states came unasked.
        let first_unasked = meta
            .get("first_state_event")
            .and_then(|it| it.parse::<usize>().ok());
        let users = &events[..first_unasked.unwrap_or(usize::MAX).min(events.len())];
        // perf adds a dummy event that only carries mappings and names.
        let is_dummy = |it: &perfdata::Event| is_one_of(it, &["dummy"]);
        let is_sampled = |it: &perfdata::Event| !is_dummy(it) && !counters::is_added(it);
        let clock = users.iter().position(|it| is_clock(it) && is_sampled(it));
        let work = clock.or_else(|| users.iter().position(is_sampled));
        let wait = first_unasked.unwrap_or(1);
        let role = |(index, event): (usize, &perfdata::Event)| match event.name.as_str() {
            _ if Some(index) == work => Role::Work,
            _ if index < wait || !follows_threads => Role::Other,
            name if name.starts_with("sched:sched_wak") => Role::Wake,
            _ if index > wait => Role::Other,
            name if name.starts_with("sched:sched_switch") => Role::Wait,
            _ if is_traced || is_one_of(event, &["context-switches"]) => Role::Wait,
            _ => Role::Other,
        };
        let roles: Vec<Role> = events.iter().enumerate().map(role).collect();
        // Among several events of the user's, switches are counted like any other.
        let has_others = users
            .iter()
            .zip(&roles)
            .any(|(it, &role)| role == Role::Other && is_sampled(it));
        let waits_were_asked_for =
            first_unasked.is_none() && !has_others && roles.contains(&Role::Wait);
        let mut table = Table::default();
        let rows = events
            .iter()
            .zip(&roles)
            .enumerate()
            .map(|(index, (event, role))| match role {
                Role::Wait if waits_were_asked_for || first_unasked.is_some() => Some(WAITS),
                Role::Wake => None,
                _ if index >= users.len() || is_dummy(event) => None,
                role => Some(table.push(Event {
                    is_work: *role == Role::Work,
                    ..describe(event)
                })),
            });
        Self {
            rows: rows.collect(),
            table,
            roles,
            has_switches,
            follows_threads,
            waits_were_asked_for,
        }
    }

    pub fn role(&self, event: usize) -> Role {
        self.roles.get(event).copied().unwrap_or(Role::Other)
    }
}

pub fn describe(event: &perfdata::Event) -> Event {
    Event {
        name: printable(event.name.as_bytes()).into_owned(),
        kind: event.attr.kind(),
        config: event.attr.config(),
        counts_time: is_clock(event),
        excludes_kernel: event.attr.flag(AttrFlag::ExcludeKernel),
        is_added_counter: counters::is_added(event),
        ..Event::default()
    }
}

fn is_clock(event: &perfdata::Event) -> bool {
    is_one_of(event, &["cpu-clock", "task-clock"])
}

fn is_one_of(event: &perfdata::Event, names: &[&str]) -> bool {
    let code = Some((event.attr.kind(), event.attr.config()));
    names.iter().any(|name| event_names::lookup(name) == code)
}
