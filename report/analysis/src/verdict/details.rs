//! Puts names to an account: functions, waits, and the other threads that had a part.

use std::collections::BTreeMap;
use std::ops::Range;

use frameperf_profile::{Span, State, Tid, Time, Waker};

use super::account::{Account, Evidence, Mean, Place, Sums, WaitKey};
use super::gist::Gist;
use crate::answer::{Code, Kind, Other, Speed, Verdict, Wait};
use crate::path::Leg;

const MOST_LISTED: usize = 3;
/// A speed under this share of the usual one is worth telling.
const SLOWER: f64 = 0.9;

impl Evidence<'_> {
    /// Only what never ended has a `last_state`.
    pub fn verdict(
        &self,
        account: &Account,
        usual: Option<&Account>,
        Gist {
            kind,
            time,
            excess,
            remark,
        }: Gist,
        last_state: Option<Kind>,
    ) -> Verdict {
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
        let on_its_cpu = |it: Span| self.states.on_cpu(it.cpu, it.start..it.end);
        let mut rivals = Vec::from_iter(spans(State::Runnable).flat_map(on_its_cpu));
        let seen: u64 = rivals.iter().map(Span::length).sum();
        let awaited = account.awaited.iter().flatten();
        let theirs = awaited.flat_map(|it| self.states.of_thread(it.tid, it.time.clone()));
        let held_up = theirs.filter(|it| kind == Kind::Starved && it.state == State::Runnable);
        rivals.extend(held_up.flat_map(on_its_cpu));
        let slower = |of: fn(&Account) -> Mean| {
            let (here, usual) = (of(account).value()?, of(usual?).value()?);
            (here < usual * SLOWER).then_some(Speed { here, usual })
        };
        // Details of a state with little of the time would only distract.
        let matters = |part: u64, of: Kind| of == state || part > excess.total() / 10;
        // A thread also waits for a CPU after a wake-up that was not seen, and through one that it awaits.
        let is_starved_asleep = kind == Kind::Starved && account.times.runnable < time / 2;
        let waits_matter = matters(excess.blocked, Kind::Blocked)
            || matters(excess.display, Kind::NotCpu)
            || is_starved_asleep;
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
            thread: thread.map_or(Verdict::NO_THREAD.to_owned(), |it| {
                self.threads.name(it.0.1)
            }),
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
            remark,
        }
    }

    fn wait(&self, account: &Account, key: WaitKey, time: u64) -> Wait {
        let alike = account.away.iter().filter(|it| it.1.as_ref() == Some(&key));
        let spans: Vec<Span> = alike.map(|it| it.0).collect();
        let mut links = Sums::default();
        for span in &spans {
            let is_interrupt = span.waker == Some(Waker::Interrupt);
            links.add((self.awaited(span), is_interrupt), span.length() as f64);
        }
        let (link, is_interrupt) = links.ranked(None).first().map_or((None, false), |it| it.0);
        let awaited = link.map(|(tid, is_owner)| {
            let linked = spans.iter().filter(|it| self.awaited(it) == link);
            let theirs = linked.flat_map(|it| self.states.of_thread(tid, it.start..it.end));
            (self.other(tid, &Vec::from_iter(theirs)), is_owner)
        });
        let meanwhile = (link.is_none() && !is_interrupt).then(|| match &account.awaited {
            Some(legs) => self.on_path(legs, &spans, time),
            None => self.at_work_during(&spans),
        });
        let role = |is_owner: bool| awaited.clone().filter(|it| it.1 == is_owner).map(|it| it.0);
        Wait {
            time,
            is_spin: key.is_spin,
            name: key.name,
            place: key.place.map(|it| self.code(it, time)),
            owner: role(true),
            waker: role(false),
            is_ended_by_interrupt: is_interrupt,
            meanwhile: meanwhile.flatten(),
        }
    }

    /// The thread on which a frame's path lay for most of the `excess` of these waits.
    fn on_path(&self, awaited: &[Leg], waits: &[Span], excess: u64) -> Option<Other> {
        let theirs = Vec::from_iter(waits.iter().flat_map(|wait| {
            let later = &awaited[awaited.partition_point(|it| it.time.end <= wait.start)..];
            let legs = later.iter().take_while(|it| it.time.start < wait.end);
            legs.flat_map(|leg| {
                let time = leg.time.start.max(wait.start)..leg.time.end.min(wait.end);
                self.states.of_thread(leg.tid, time)
            })
        }));
        // Waits without a stack look alike, so a short one may be among them by chance.
        let is_most = theirs.iter().map(Span::length).sum::<u64>() > excess / 2;
        self.busiest(theirs).into_iter().next().filter(|_| is_most)
    }

    /// Outside late frames there is no path: a thread of the process that ran for most of the waits.
    fn at_work_during(&self, waits: &[Span]) -> Option<Other> {
        let open = || waits.iter().filter(|it| self.may_await(it));
        let of_thread =
            |tid| open().flat_map(move |it| self.states.of_thread(tid, it.start..it.end));
        let time_in = |state, tid| of_thread(tid).filter(move |it| it.state == state);
        let siblings = self.threads.siblings(waits.first()?.tid).iter();
        let running = siblings.flat_map(|&tid| time_in(State::Running, tid));
        let total: u64 = waits.iter().map(Span::length).sum();
        self.busiest(running.collect()).into_iter().find(|other| {
            let runnable = other
                .tids
                .iter()
                .flat_map(|&tid| time_in(State::Runnable, tid));
            other.running > total.saturating_sub(runnable.map(|it| it.length()).sum()) / 2
        })
    }

    /// The threads that have most of these spans, with their namesakes.
    fn busiest(&self, spans: Vec<Span>) -> Vec<Other> {
        let name = |span: &Span| self.threads.known_name(span.tid).ok_or(span.tid);
        let mut names = Sums::default();
        spans
            .iter()
            .for_each(|it| names.add(name(it), it.length() as f64));
        let others = leading(names.ranked(None)).map(|(wanted, _)| {
            let theirs: Vec<_> = spans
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
            name: self.threads.known_name(tid).map(str::to_owned),
            running,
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
}

/// The first few, as far as they come near the very first.
fn leading<K>(ranked: Vec<(K, u64)>) -> impl Iterator<Item = (K, u64)> {
    let least = ranked.first().map_or(0, |it| it.1 / 10);
    ranked
        .into_iter()
        .take(MOST_LISTED)
        .filter(move |it| it.1 >= least)
}
