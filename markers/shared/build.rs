//! Sets how `libframeperf.so` is linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let system = std::env::var("CARGO_CFG_TARGET_OS");
    if matches!(system.as_deref(), Ok("linux" | "android")) {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libframeperf.so");
        // A script's garbage collector may unload the library while the script still holds ids.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}
