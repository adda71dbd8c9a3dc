//! Verdicts in words. Every view prints these.

use std::fmt;

use frameperf_symbols::printable;

use super::names::short_name;
use super::verdict::{Code, Kind, Other, Remark, Verdict, Wait};

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Busy => "busy",
            Self::Blocked => "blocked",
            Self::Starved => "starved",
            Self::NotCpu => "not the CPU",
            Self::Unknown => "unknown",
            Self::NeverEnded => "never ended",
            Self::OnTime => "on time",
        }
    }

    /// The thread state that leads to this verdict.
    pub fn state_name(self) -> &'static str {
        match self {
            Self::Busy => "running",
            Self::Starved => "runnable",
            Self::NotCpu => "GPU or display",
            kind => kind.name(),
        }
    }
}

impl Remark {
    fn text(self) -> &'static str {
        match self {
            Self::SatOutATurn => "it sat out a turn, because the frame before it was late",
            Self::UnlikeItsStretch => "it differs from its slow stretch, whose cause it is given",
            Self::NotFollowed => "its waits were not followed; its cause is its slow stretch's",
        }
    }
}

impl Verdict {
    /// The headline, the states and every detail.
    pub fn lines(&self, subject: &str) -> Vec<String> {
        let heading = plain(format!("Verdict on {subject}: {}", self.headline()));
        let rest = [self.states()].into_iter().chain(self.details());
        [heading]
            .into_iter()
            .chain(rest.map(|it| format!("  {it}")))
            .collect()
    }

    /// Such as `blocked, 21.0 ms more than usual [main]`.
    pub fn headline(&self) -> String {
        let (kind, time) = (self.kind.name(), ms(self.time));
        let line = match self.last_state {
            Some(last) => format!("{kind} after {time}, last seen {}", last.state_name()),
            None if self.is_excess => format!("{kind}, {time} more than usual"),
            None => format!("{kind}, {time}"),
        };
        plain(format!("{line} [{}]", self.thread))
    }

    /// Such as `30.0 ms: 9.0 running, 21.0 blocked`.
    pub fn states(&self) -> String {
        let parts = self.times.parts().into_iter().filter(|it| it.1 > 0);
        let parts =
            parts.map(|(kind, time)| format!("{:.1} {}", time as f64 / 1e6, kind.state_name()));
        format!(
            "{}: {}",
            ms(self.times.total()),
            parts.collect::<Vec<_>>().join(", ")
        )
    }

    /// A line for each detail, those behind the verdict first.
    pub fn details(&self) -> Vec<String> {
        if self.kind == Kind::OnTime {
            return Vec::new();
        }
        let mut lines = [
            (Kind::Busy, self.on_running()),
            (Kind::Blocked, self.on_waits()),
            (Kind::Starved, self.on_rivals()),
        ];
        let state = self.state();
        let first = if state == Kind::NotCpu {
            Kind::Blocked
        } else {
            state
        };
        lines.sort_by_key(|it| it.0 != first);
        let remark = self.remark.map(|it| it.text().to_owned());
        let lines = lines.into_iter().flat_map(|it| it.1);
        remark.into_iter().chain(lines).map(plain).collect()
    }

    fn on_running(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.functions.is_empty() {
            lines.push(format!("running {}", list(&self.functions)));
        }
        if self.kernel > self.times.total() / 10 {
            let place = if self.kernel > self.times.running / 2 {
                0
            } else {
                lines.len()
            };
            let doubt = if self.is_kernel_inferred {
                " (inferred: running time without user samples)"
            } else {
                ""
            };
            lines.insert(place, format!("{} in the kernel{doubt}", ms(self.kernel)));
        }
        lines.extend(self.slower_core.map(|it| {
            format!(
                "on slower cores: capacity {:.0}, against the usual {:.0}",
                it.here, it.usual
            )
        }));
        lines.extend(self.lower_frequency.map(|it| {
            format!(
                "at a lower frequency: {:.0} MHz, against the usual {:.0}",
                it.here / 1e3,
                it.usual / 1e3
            )
        }));
        lines
    }

    fn on_waits(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.waits.iter().map(Wait::to_string).collect();
        if !lines.is_empty()
            && self.last_state.is_none()
            && self.without_wake_up > self.times.total() / 10
        {
            let time = ms(self.without_wake_up);
            lines.push(format!(
                "no wake-up was seen for {time}, which may include waiting for a CPU"
            ));
        }
        lines
    }

    fn on_rivals(&self) -> Vec<String> {
        let mut lines: Vec<_> = self
            .rivals
            .iter()
            .map(|it| format!("its CPU went to {it}"))
            .collect();
        if self.kind == Kind::Starved && self.without_rival > self.times.runnable / 2 {
            lines.push(format!(
                "for {}, no thread was seen on its CPU; a recording as root sees them all",
                ms(self.without_rival)
            ));
        }
        lines
    }
}

/// One line: the headline and the first detail.
impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.headline())?;
        self.details()
            .first()
            .map_or(Ok(()), |it| write!(out, ": {it}"))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&short_name(&self.function))?;
        self.caller
            .as_ref()
            .map_or(Ok(()), |it| write!(out, " under {}", short_name(it)))
    }
}

impl fmt::Display for Other {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_deref().unwrap_or("a thread");
        match self.namesakes() {
            0 => write!(out, "{name} (tid {})", self.tid)?,
            more => write!(out, "{name} ({} threads)", more + 1)?,
        }
        match (&self.functions[..], self.running) {
            (_, 0) => Ok(()),
            ([], running) => write!(out, ", which ran for {}", ms(running)),
            (functions, _) => write!(out, ", which ran {}", list(functions)),
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_spin { "spun" } else { "waited" };
        write!(out, "{verb} {}", ms(self.time))?;
        match (&self.name, &self.place) {
            (Some(name), Some(place)) => write!(out, " for {name}, in {place}")?,
            (Some(name), None) => write!(out, " for {name}")?,
            (None, Some(place)) => write!(out, " in {place}")?,
            (None, None) => out.write_str(" at a place that was not seen")?,
        }
        match (&self.owner, &self.waker, &self.meanwhile) {
            (Some(owner), ..) => write!(out, "; the owner is {owner}"),
            (_, Some(waker), _) => write!(out, "; woken by {waker}"),
            (.., Some(other)) => write!(out, "; perhaps (inferred from timing alone) for {other}"),
            _ if self.is_ended_by_interrupt => {
                out.write_str("; woken from an interrupt, such as a timer's")
            }
            _ => Ok(()),
        }
    }
}

fn list(codes: &[Code]) -> String {
    let codes: Vec<_> = codes
        .iter()
        .map(|it| format!("{it} ({})", ms(it.time)))
        .collect();
    codes.join(", ")
}

fn ms(nanoseconds: u64) -> String {
    format!("{:.1} ms", nanoseconds as f64 / 1e6)
}

fn plain(text: String) -> String {
    printable(text.as_bytes()).into_owned()
}
