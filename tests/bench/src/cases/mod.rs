//! The benchmarks. Each checks its results, so that no figure is bought with a wrong answer.

mod cost;
mod demo;
mod exports;
mod frame_time;
mod hooks;
mod hour;
mod page;
mod recorder;
mod reports;
mod scale;
mod slowdown;
mod stacks;
mod trace;

use anyhow::Result;

use crate::lab::Lab;

pub struct Case {
    pub name: &'static str,
    pub run: fn(&Lab) -> Result<()>,
}

const fn case(name: &'static str, run: fn(&Lab) -> Result<()>) -> Case {
    Case { name, run }
}

/// What a user feels. These run unless others are named.
pub const MAIN: &[Case] = &[
    case("frame-time", frame_time::against_a_discarding_sampler),
    case("cpu", cost::in_a_compile),
    case("pressure", recorder::under_pressure),
    case("hour", hour::of_a_game),
    case("million", scale::a_million),
    case("exports", exports::memory),
    case("sql", exports::sql_examples),
    case("demo", demo::from_a_fresh_clone),
];

pub const OTHERS: &[Case] = &[
    case("inputs", crate::inputs::make_all),
    case("deep-hour", hour::with_a_compilers_stacks),
    case("crowds", cost::in_crowds),
    case("size", cost::file_size),
    case("slowdown", slowdown::against_a_discarding_sampler),
    case("hooks", hooks::in_java),
    case("loss", recorder::lost_samples),
    case("tree", reports::call_trees),
    case("flamegraph", reports::flame_graph),
    case("raw", reports::raw_dwarf),
    case("library", reports::large_library),
    case("scale", scale::millions),
    case("page", page::of_a_million),
    case("trace", trace::findings),
    case("compile", stacks::in_a_compile),
    case("recursion", stacks::in_a_recursion),
    case("memory", recorder::memory_over_time),
];
