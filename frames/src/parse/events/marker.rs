//! The text that a thread writes through atrace, such as `B|1636|inflate`.

use super::sections::Edge;

pub enum Marker<'a> {
    /// Of the thread that wrote it.
    Section {
        pid: u32,
        edge: Edge<&'a str>,
    },
    /// Of a process: any thread may end it, by its track and cookie.
    Span {
        pid: u32,
        track: &'a str,
        cookie: i64,
        edge: Edge<&'a str>,
    },
    Counter {
        pid: u32,
        name: &'a str,
        value: f64,
    },
}

impl<'a> Marker<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim_end_matches(['\n', '\0']);
        let (phase, rest) = match text.as_bytes() {
            [b'E'] | [b'E', b'|', ..] => {
                let edge = Edge::End;
                return Some(Marker::Section { pid: 0, edge });
            }
            [phase, b'|', ..] => (*phase, &text[2..]),
            _ => return None,
        };
        let (pid, rest) = first_field(rest)?;
        let pid = pid.parse().ok()?;
        let section = |edge| Some(Marker::Section { pid, edge });
        let span = |track, cookie: &str, edge| {
            Some(Marker::Span {
                pid,
                track,
                cookie: cookie.parse().ok()?,
                edge,
            })
        };
        match phase {
            b'B' => section(Edge::Begin(rest)),
            b'I' => section(Edge::Instant(rest)),
            b'C' => {
                // Chromium adds a category after the value.
                let (name, rest) = first_field(rest)?;
                let value = first_field(rest).map_or(rest, |it| it.0).parse().ok()?;
                Some(Marker::Counter { pid, name, value })
            }
            b'S' | b'F' => {
                let (name, cookie) = rest.rsplit_once('|')?;
                let edge = match phase {
                    b'S' => Edge::Begin(name),
                    _ => Edge::End,
                };
                span(name, cookie, edge)
            }
            b'G' => {
                let (track, rest) = first_field(rest)?;
                let (name, cookie) = rest.rsplit_once('|')?;
                span(track, cookie, Edge::Begin(name))
            }
            b'H' => span(first_field(rest)?.0, rest.rsplit_once('|')?.1, Edge::End),
            b'N' => {
                let (track, name) = first_field(rest)?;
                span(track, "0", Edge::Instant(name))
            }
            _ => None,
        }
    }
}

/// Fields are short, and a plain loop finds their end sooner than `split_once` does.
fn first_field(text: &str) -> Option<(&str, &str)> {
    let bar = text.bytes().position(|it| it == b'|')?;
    Some((&text[..bar], &text[bar + 1..]))
}
