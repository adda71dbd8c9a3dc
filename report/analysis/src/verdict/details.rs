//! Puts names to an account: functions, waits, and the other threads that had a part.

use std::collections::BTreeMap;
use std::ops::Range;

use frameperf_profile::{Pid, Span, State, Tid, Time, Waker};

use super::account::{Account, Evidence, Mean, Place, Sums, WaitKey};
use crate::answer::{Code, Kind, Other, Speed, Times, Verdict, Wait};

const MOST_LISTED: usize = 3;
/// A speed under this share of the usual one is worth telling.
const SLOWER: f64 = 0.9;

impl Evidence<'_> {
    /// `budget` is that of all the frames in question, and `u64::MAX` for other stretches.
    pub fn verdict(
        &self,
        account: &Account,
        usual: Option<&Account>,
        excess: Times,
        budget: u64,
        last_state: Option<Kind>,
    ) -> Verdict {
        let (mut kind, mut time) = excess.decisive(account.times.running, budget);
        if time == 0 {
            // Late, and yet like a smooth frame in every state.
            (kind, time) = account.times.largest();
        }
        let threads = account.by_thread.ranked(usual.map(|it| &it.by_thread));
        let state = last_state.unwrap_or(kind);
        let thread = threads
            .iter()
            .find(|it| it.0.0 == state)
            .or(threads.first());
        let spans = |state| {
            account
                .away
                .iter()
                .map(|it| it.0)
                .filter(move |it| it.state == state)
        };
        let waits = leading(account.waits.ranked(usual.map(|it| &it.waits)));
        let rivals =
            spans(State::Runnable).flat_map(|it| self.states.on_cpu(it.cpu, it.start..it.end));
        let rivals: Vec<Span> = rivals.collect();
        let seen: u64 = rivals.iter().map(Span::length).sum();
        let slower = |of: fn(&Account) -> Mean| {
            let (here, usual) = (of(account).value()?, of(usual?).value()?);
            (here < usual * SLOWER).then_some(Speed { here, usual })
        };
        // Details of a state with little of the time would only distract.
        let matters = |part: u64, of: Kind| of == state || part > excess.total() / 10;
        let waits_matter =
            matters(excess.blocked, Kind::Blocked) || matters(excess.display, Kind::NotCpu);
        let functions = matters(excess.running, Kind::Busy).then(|| {
            self.codes(
                account.functions.ranked(usual.map(|it| &it.functions)),
                excess.running,
            )
        });
        let rivals = matters(excess.runnable, Kind::Starved).then(|| self.busiest(rivals));
        Verdict {
            kind: last_state.map_or(kind, |_| Kind::NeverEnded),
            last_state,
            time: last_state.map_or(time, |_| account.times.total()),
            is_excess: usual.is_some() && excess.total() > 0 && last_state.is_none(),
            thread: thread.map_or(Verdict::NO_THREAD.to_owned(), |it| self.name_or_tid(it.0.1)),
            times: account.times,
            kernel: account.kernel as u64,
            is_kernel_inferred: self.infers_kernel,
            without_wake_up: spans(State::Blocked)
                .filter(|it| it.waker.is_none())
                .map(|it| it.length())
                .sum(),
            functions: functions.unwrap_or_default(),
            waits: waits
                .filter(|_| waits_matter)
                .map(|(key, time)| self.wait(account, key, time))
                .collect(),
            rivals: rivals.unwrap_or_default(),
            without_rival: account.times.runnable.saturating_sub(seen),
            slower_core: slower(|it| it.capacity),
            lower_frequency: slower(|it| it.frequency),
        }
    }

    fn wait(&self, account: &Account, key: WaitKey, time: u64) -> Wait {
        let alike = account.away.iter().filter(|it| it.1.as_ref() == Some(&key));
        let spans: Vec<Span> = alike.map(|it| it.0).collect();
        let total: u64 = spans.iter().map(Span::length).sum();
        let mut links = Sums::default();
        for span in &spans {
            let is_interrupt = span.waker == Some(Waker::Interrupt);
            links.add((self.awaited(span), is_interrupt), span.length() as f64);
        }
        let (link, is_interrupt) = links.ranked(None).first().map_or((None, false), |it| it.0);
        let with_runnable = |other: Other| {
            let tids = other.tids.iter();
            let theirs = tids.flat_map(|&tid| {
                spans
                    .iter()
                    .flat_map(move |it| self.states.of_thread(tid, it.start..it.end))
            });
            let runnable = theirs
                .filter(|it| it.state == State::Runnable)
                .map(|it| it.length())
                .sum();
            Other { runnable, ..other }
        };
        let awaited = link.map(|(tid, is_owner)| {
            let linked = spans.iter().filter(|it| self.awaited(it) == link);
            let theirs = linked.flat_map(|it| self.states.of_thread(tid, it.start..it.end));
            (
                with_runnable(self.other(tid, &theirs.collect::<Vec<_>>())),
                is_owner,
            )
        });
        let meanwhile = (link.is_none() && !is_interrupt).then(|| {
            let pid = spans.first().and_then(|it| self.pid_of(it.tid));
            let tids = self.pids.iter().filter(|it| Some(*it.1) == pid);
            let siblings = tids.flat_map(|(&tid, _)| {
                (spans.iter()).flat_map(move |it| self.states.running(tid, it.start..it.end))
            });
            let mut busiest = self
                .busiest(siblings.collect())
                .into_iter()
                .map(with_runnable);
            busiest.find(|it| it.running > total.saturating_sub(it.runnable) / 2)
        });
        let role = |is_owner: bool| awaited.clone().filter(|it| it.1 == is_owner).map(|it| it.0);
        Wait {
            time,
            name: key.name,
            place: key.place.map(|it| self.code(it, time)),
            owner: role(true),
            waker: role(false),
            is_ended_by_interrupt: is_interrupt,
            meanwhile: meanwhile.flatten(),
        }
    }

    fn busiest(&self, running: Vec<Span>) -> Vec<Other> {
        let name = |span: &Span| self.thread_names.get(&span.tid).copied().ok_or(span.tid);
        let mut names = Sums::default();
        running
            .iter()
            .for_each(|it| names.add(name(it), it.length() as f64));
        let others = leading(names.ranked(None)).map(|(wanted, _)| {
            let theirs: Vec<_> = running
                .iter()
                .filter(|it| name(it) == wanted)
                .copied()
                .collect();
            self.other(theirs[0].tid, &theirs)
        });
        others.collect()
    }

    /// `spans` are those of `tid` and of any namesakes.
    fn other(&self, tid: Tid, spans: &[Span]) -> Other {
        let mut threads: BTreeMap<Tid, Vec<Range<Time>>> = BTreeMap::new();
        let (mut places, mut running) = (Sums::default(), 0);
        for span in spans.iter().filter(|it| it.state == State::Running) {
            threads
                .entry(span.tid)
                .or_default()
                .push(span.start..span.end);
            running += span.length();
        }
        for (&tid, spans) in &threads {
            self.share_out(tid, spans, &mut places);
        }
        Other {
            tid,
            tids: threads.into_keys().collect(),
            name: self.thread_names.get(&tid).map(|&it| it.to_owned()),
            running,
            runnable: 0,
            functions: self.codes(places.ranked(None), running),
        }
    }

    /// Those that have a twentieth of `time`.
    fn codes(&self, ranked: Vec<(Place, u64)>, time: u64) -> Vec<Code> {
        let large = leading(ranked).filter(|it| it.1 >= time / 20);
        large.map(|(place, time)| self.code(place, time)).collect()
    }

    fn code(&self, (function, caller): Place, time: u64) -> Code {
        let name = |function| self.profile.functions[function].name().to_owned();
        Code {
            function: name(function),
            caller: caller.map(name),
            time,
        }
    }

    fn name_or_tid(&self, tid: Tid) -> String {
        self.thread_names
            .get(&tid)
            .map_or_else(|| format!("tid {tid}"), |&it| it.to_owned())
    }

    fn pid_of(&self, tid: Tid) -> Option<Pid> {
        self.pids.get(&tid).copied()
    }
}

/// The first few, as far as they come near the very first.
fn leading<K>(ranked: Vec<(K, u64)>) -> impl Iterator<Item = (K, u64)> {
    let least = ranked.first().map_or(0, |it| it.1 / 10);
    ranked
        .into_iter()
        .take(MOST_LISTED)
        .filter(move |it| it.1 >= least)
}
