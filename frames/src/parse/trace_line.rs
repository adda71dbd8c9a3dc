//! One event of ftrace's text: `COMM-TID [(TGID)] [CPU] [FLAGS] SECONDS: EVENT: BODY`.

#[derive(Debug, PartialEq)]
pub struct TraceLine<'a> {
    pub tid: u32,
    pub pid: Option<u32>,
    /// Nanoseconds on the trace's clock.
    pub time: u64,
    pub cpu: u16,
    /// The thread was only interrupted, and has no part in the event.
    pub is_in_interrupt: bool,
    pub event: &'a str,
    pub body: &'a str,
}

impl<'a> TraceLine<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        // A thread's name may hold anything, brackets too, but it is short.
        let mut brackets = line.match_indices('[').take(16);
        brackets.find_map(|(at, _)| Self::around_cpu(&line[..at], &line[at + 1..]))
    }

    fn around_cpu(task: &str, rest: &'a str) -> Option<Self> {
        let (cpu, rest) = rest.split_once(']')?;
        let cpu = cpu.parse().ok()?;
        let mut task = task.trim_end();
        let mut pid = None;
        if let Some(unclosed) = task.strip_suffix(')') {
            let (thread, tgid) = unclosed.rsplit_once('(')?;
            (task, pid) = (thread.trim_end(), tgid.trim().parse().ok());
        }
        let (stamp, rest) = rest.split_once(": ")?;
        let (event, body) = rest.split_once(':')?;
        Some(TraceLine {
            tid: task.rsplit_once('-')?.1.parse().ok()?,
            pid,
            time: nanoseconds(stamp.rsplit(' ').next()?)?,
            cpu,
            is_in_interrupt: matches!(
                stamp.trim_start().as_bytes().get(2),
                Some(b'h' | b'H' | b's' | b'z' | b'Z')
            ),
            event,
            body: body.trim_start(),
        })
    }
}

/// Decimal seconds, read without rounding.
pub fn nanoseconds(seconds: &str) -> Option<u64> {
    let (whole, fraction) = seconds.split_once('.')?;
    let scale = 10u64.pow(9usize.checked_sub(fraction.len())? as u32);
    let whole = u64::from(whole.parse::<u32>().ok()?);
    Some(whole * 1_000_000_000 + fraction.parse::<u64>().ok()? * scale)
}
