//! `frameperf.jar` on a desktop JVM. `rigs::java_timing` adds ART, Kotlin, Gradle and a large jar.

pub mod jvm;
mod recording;
mod rewriting;
