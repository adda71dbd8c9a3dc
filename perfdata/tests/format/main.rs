//! The writer against the reader, and both against Linux perf and simpleperf's recordings.

mod appendix;
mod compressed;
mod damage;
mod foreign;
mod linux_perf;
mod merge;
mod properties;
mod round_trip;
mod support;
mod unfinished;
