//! Why two sides cannot be compared.

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("each side needs a recording or a dump")]
    NoRuns,
    #[error("nothing to compare in {name}: {reason}")]
    Empty { name: String, reason: String },
    #[error(
        "of {} and {}, one is a recording and one a dump; compare like with like, or join a dump to its recording with --before-frame-data or --after-frame-data",
        files[0], files[1]
    )]
    Kinds { files: [String; 2] },
    #[error(
        "{} has {} and {} has {}, which count different things; record both with the same -e, or pick a common event with --event",
        files[0], events[0], files[1], events[1]
    )]
    Events {
        files: [String; 2],
        events: [String; 2],
    },
    #[error(
        "{} and {} were recorded with --duration {} and {}; compare them with --per second or --per frame, or as they are with --per run",
        files[0], files[1], seconds[0], seconds[1]
    )]
    Durations {
        files: [String; 2],
        seconds: [String; 2],
    },
    #[error("--per {per} needs a {per} to divide by, and {name} has none within the selection")]
    NoDivisor { name: String, per: &'static str },
}
