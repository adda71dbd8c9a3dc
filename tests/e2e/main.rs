//! End-to-end tests: the real `frameperf` on real programs. One binary, so that it links once.
#![cfg(target_os = "linux")]

#[macro_use]
mod support;

mod android;
mod annotate;
mod annotations;
mod arm;
mod art;
mod browsers;
mod cache;
mod culprits;
mod debuginfod;
mod diff;
mod durability;
mod errors;
mod events;
mod exports;
mod farm;
mod flamegraph;
mod flight;
mod frame_limits;
mod frame_scope;
mod frames;
mod fuzzing;
mod generated_code;
mod golden;
mod hard_cases;
mod html;
mod html_of_dumps;
mod java_timing;
mod jit;
mod kernel_symbols;
mod limits;
mod linux_perf;
mod manual;
mod markers;
mod merge;
mod method_traces;
mod odd_names;
mod one_answer;
mod perf_names;
mod promises;
#[cfg(feature = "sqlite")]
mod query;
mod real_art;
mod remapped;
mod rigs;
mod run;
mod sample;
mod sandboxes;
mod script_markers;
mod shares;
mod simpleperf;
mod stacks;
mod stat;
mod switches;
mod targets;
mod terminal;
mod timing;
mod traces;
mod tui;
mod two_builds;
mod unprivileged;
mod verdicts;
mod views;
