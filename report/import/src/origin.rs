//! Tells from a mapping's path whose code it holds, on Linux and on Android.

use frameperf_profile::Origin;

const SYSTEM_PREFIXES: &[&str] = &[
    "/apex/",
    "/bin/",
    "/data/dalvik-cache/",
    "/data/misc/apexdata/",
    "/lib/",
    "/lib32/",
    "/lib64/",
    "/odm/",
    "/product/",
    "/sbin/",
    "/system/",
    "/system_ext/",
    "/usr/",
    "/vendor/",
    "[vdso",
    "[vectors]",
    "[vsyscall]",
    "[sigpage]",
    "[uprobes]",
];

/// Inside the system's folders, but installed or built by the user.
const APP_PREFIXES: &[&str] = &["/usr/local/", "/usr/src/"];

/// Executable memory with no file behind it holds generated code.
const ANONYMOUS_PREFIXES: &[&str] = &[
    "//anon",
    "/anon_hugepage",
    "/dev/ashmem/dalvik-jit",
    "/dev/zero",
    "/memfd:jit",
    "/memfd:/jit",
    "[anon",
    "[heap]",
    "[stack",
];

pub fn is_anonymous(path: &str) -> bool {
    path.is_empty() || starts_with_any(path, ANONYMOUS_PREFIXES)
}

/// The origin of a file mapped into a process.
pub fn of_file(path: &str) -> Origin {
    // Before Android 6, an app's compiled code lay in the system's cache, named after its path.
    let is_app = starts_with_any(path, APP_PREFIXES) || path.contains("/data@app@");
    if starts_with_any(path, SYSTEM_PREFIXES) && !is_app {
        Origin::System
    } else {
        Origin::App
    }
}

/// simpleperf maps each compiled method by itself; those of one cache are shown as one library.
pub fn jit_cache_name(path: &str) -> &str {
    if path.contains("_jit_zygote_cache") {
        "[JIT zygote cache]"
    } else if path.contains("_jit_app_cache") {
        "[JIT app cache]"
    } else {
        path
    }
}

fn starts_with_any(path: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| path.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_apps_from_the_system() {
        for (path, origin) in [
            ("/usr/lib/x86_64-linux-gnu/libc.so.6", Origin::System),
            ("/apex/com.android.art/lib64/libart.so", Origin::System),
            ("/vendor/lib64/egl/libGLESv2_adreno.so", Origin::System),
            ("[vdso]", Origin::System),
            ("/usr/local/bin/game", Origin::App),
            ("/library/game", Origin::App),
            ("/data/app/x/base.apk!/lib/arm64-v8a/libx.so", Origin::App),
            ("/data/dalvik-cache/arm/data@app@x@classes.dex", Origin::App),
        ] {
            assert_eq!(of_file(path), origin, "{path}");
        }
    }
}
