//! Tells from a mapping's path whose code it holds, on Linux and on Android.

use frameperf_profile::Origin;
use rustc_hash::FxHashSet;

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

/// Inside the system's folders, but a game's, or installed or built by the user.
const APP_PREFIXES: &[&str] = &[
    "/usr/games/",
    "/usr/lib/games/",
    "/usr/lib64/games/",
    "/usr/local/",
    "/usr/share/games/",
    "/usr/src/",
];

/// How the folders begin of Android packages that only lend their code to other apps.
const PROVIDERS: &[&str] = &[
    "com.android.angle",
    "com.android.webview",
    "com.google.android.angle",
    "com.google.android.gms-",
    "com.google.android.trichromelibrary",
    "com.google.android.webview",
    "TrichromeLibrary",
    "WebViewGoogle",
    "webview",
];

/// Executables that only load the program. Linux's dynamic loader is named like a library.
const LOADERS: &[&str] = &["app_process", "linker", "wine"];

/// These are no app's, wherever a desktop build of ART keeps them.
const ART_LIBRARIES: &[&str] = &[
    "libart.so",
    "libartd.so",
    "libart-compiler.so",
    "libjavacore.so",
    "libopenjdk.so",
    "libopenjdkjvm.so",
];

/// Nor are the runtimes of other languages, wherever a game keeps its copy. A version may follow.
const RUNTIME_PROGRAMS: &[&str] = &["dotnet", "luajit", "mono", "mono-sgen", "node", "python"];
const RUNTIME_LIBRARIES: &[&str] = &[
    "System.",
    "libSystem.",
    "libclrgc",
    "libclrjit.so",
    "libcoreclr.so",
    "libhostfxr.so",
    "libhostpolicy.so",
    "libluajit",
    "libmono-",
    "libmonobdwgc",
    "libmonosgen",
    "libnode.so",
    "libpython3",
    "mscorlib.dll",
];

/// Wine's own libraries, in Proton's folder and in a prefix.
const WINE_FOLDERS: &[&str] = &[
    "/wine/x86_64-",
    "/wine/i386-",
    "/wine/dxvk/",
    "/wine/vkd3d-proton/",
    "/drive_c/windows/",
];

const SHARED_FOLDERS: &[&str] = &["bin", "lib", "lib32", "lib64", "libexec", "sbin", "share"];

/// Executable memory with no file behind it holds generated code.
const ANONYMOUS_PREFIXES: &[&str] = &[
    "//anon",
    "/anon_hugepage",
    "/dev/ashmem/dalvik-jit",
    "/dev/zero",
    "/memfd:doublemapper",
    "/memfd:jit",
    "/memfd:/jit",
    "[anon",
    "[heap]",
    "[stack",
];

pub fn is_anonymous(path: &str) -> bool {
    path.is_empty() || starts_with_any(path, ANONYMOUS_PREFIXES)
}

/// Whether anonymous memory of this name is ART's.
pub fn is_java_cache(path: &str) -> bool {
    [
        "jit-cache",
        "jit-code-cache",
        "jit-zygote-cache",
        "Java code",
    ]
    .iter()
    .any(|it| path.contains(it))
}

/// The origin of a file mapped into a process.
pub fn of_file(path: &str) -> Origin {
    // Before Android 6, an app's compiled code lay in the system's cache, named after its path.
    let is_app = starts_with_any(path, APP_PREFIXES) || path.contains("/data@app@");
    let is_systems = match android_app_folder(path) {
        Some(folder) => starts_with_any(folder, PROVIDERS),
        None => starts_with_any(path, SYSTEM_PREFIXES) && !is_app && !is_program(path),
    };
    let name = path.rsplit('/').next().unwrap_or(path);
    if is_systems || starts_with_any(name, ART_LIBRARIES) || is_runtime(path) {
        Origin::System
    } else {
        Origin::App
    }
}

fn is_runtime(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_version = |rest: &str| {
        let rest = rest.strip_prefix('-').unwrap_or(rest);
        rest.chars().next().is_none_or(|it| it.is_ascii_digit())
    };
    (RUNTIME_PROGRAMS.iter()).any(|it| name.strip_prefix(it).is_some_and(is_version))
        || starts_with_any(name, RUNTIME_LIBRARIES)
        || path.contains("/lib-dynload/")
        || WINE_FOLDERS.iter().any(|it| path.contains(it))
}

/// `PACKAGE-SUFFIX` for an app that was installed, and its name for one that came with the system.
fn android_app_folder(path: &str) -> Option<&str> {
    let mut parts = path.strip_prefix('/')?.split('/');
    let partitions = ["data", "product", "system", "system_ext", "vendor"];
    (partitions.contains(&parts.next()?) && matches!(parts.next()?, "app" | "priv-app"))
        .then(|| parts.find(|it| !it.starts_with("~~")))?
}

/// Code that is mapped from a file which is no library is its process's own executable.
fn is_program(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let is_library = (name.split(['.', ' ']).skip(1)).any(|it| matches!(it, "so" | "dll" | "jar"));
    // Android keeps compiled Java under many names, but never among its executables.
    let may_hold_programs = folder.starts_with("/usr/")
        || folder.starts_with("/lib")
        || folder.split('/').any(|it| it.ends_with("bin"));
    may_hold_programs && !is_library && !starts_with_any(name, LOADERS) && !folder.contains("/wine")
}

/// The packages of the programs that ran, by the names of their executables and folders.
pub struct Packages<'a> {
    programs: FxHashSet<&'a str>,
    android_app: Option<&'a str>,
}

impl<'a> Packages<'a> {
    /// `paths` are those of all mappings. `android_app` is the one package that was recorded.
    pub fn of(paths: impl Iterator<Item = &'a str>, android_app: Option<&'a str>) -> Self {
        let programs = paths
            .filter(|it| is_program(it) && !is_runtime(it))
            .filter_map(|it| it.rsplit_once('/'));
        let names = programs.flat_map(|(folder, name)| [package_in(folder), package_name(name)]);
        Self {
            programs: names.flatten().collect(),
            android_app,
        }
    }

    /// A library in the folder of a program's package is that program's own. What an Android app
    /// loads from another package, such as an updated GPU driver, is not.
    pub fn refine(&self, path: &str, origin: Origin) -> Origin {
        let installed = android_app_folder(path).filter(|_| path.starts_with("/data/"));
        if let Some((folder, app)) = installed.zip(self.android_app) {
            let package = folder.split('-').next().unwrap_or(folder);
            // An app's tests run in its process, from a package that is named after it.
            let is_own = package == app || package.strip_suffix(".test") == Some(app);
            return if is_own { Origin::App } else { Origin::System };
        }
        let package = path.rsplit_once('/').and_then(|it| package_in(it.0));
        match origin {
            Origin::System if package.is_some_and(|it| self.programs.contains(it)) => Origin::App,
            other => other,
        }
    }
}

fn package_in(folder: &str) -> Option<&str> {
    let is_shared = |it: &&str| SHARED_FOLDERS.contains(it) || it.contains("-linux-");
    package_name(
        folder
            .strip_prefix("/usr/")?
            .split('/')
            .find(|it| !is_shared(it))?,
    )
}

/// Without a version or a variant, so that `godot3-runner` is of `godot`.
fn package_name(name: &str) -> Option<&str> {
    name.split(|it: char| !it.is_alphabetic())
        .find(|it| !it.is_empty())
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
            ("/usr/games/supertux2", Origin::App),
            ("/usr/bin/godot3-runner", Origin::App),
            ("/usr/share/games/quake/game.so", Origin::App),
            ("/system/bin/surfaceflinger", Origin::App),
            ("/system/bin/app_process64", Origin::System),
            ("/apex/com.android.runtime/bin/linker64", Origin::System),
            ("/system/framework/arm64/boot.oat", Origin::System),
            ("/usr/lib64/ld-linux-x86-64.so.2", Origin::System),
            ("/usr/lib/wine/x86_64-windows/winex11.drv", Origin::System),
            ("/library/game", Origin::App),
            ("/opt/game/bin/python3.13", Origin::System),
            ("/opt/game/libcoreclr.so", Origin::System),
            ("/usr/bin/luajit-2.1.0-beta3", Origin::System),
            ("/opt/game/monopoly", Origin::App),
            (
                "/opt/Proton/files/lib/wine/x86_64-unix/ntdll.so",
                Origin::System,
            ),
            (
                "/opt/pfx/drive_c/windows/system32/d3d11.dll",
                Origin::System,
            ),
            ("/opt/pfx/drive_c/Games/engine.dll", Origin::App),
            ("/system_ext/priv-app/SystemUI/SystemUI.apk", Origin::App),
            ("/product/app/webview/webview.apk", Origin::System),
            (
                "/data/app/~~a==/com.google.android.webview-b==/base.apk",
                Origin::System,
            ),
            ("/data/app/x/base.apk!/lib/arm64-v8a/libx.so", Origin::App),
            ("/data/dalvik-cache/arm/data@app@x@classes.dex", Origin::App),
        ] {
            assert_eq!(of_file(path), origin, "{path}");
        }
    }

    #[test]
    fn a_programs_private_libraries_are_its_own() {
        let libraries = [
            ("/usr/lib/godot/libphysics.so", Origin::App),
            ("/usr/lib/x86_64-linux-gnu/godot3/libnav.so.1", Origin::App),
            ("/usr/lib/ioquake3/baseq3/cgame.so", Origin::App),
            (
                "/usr/lib/x86_64-linux-gnu/dri/swrast_dri.so",
                Origin::System,
            ),
            ("/usr/lib/dri/swrast_dri.so", Origin::System),
            ("/usr/lib/x86_64-linux-gnu/libSDL2-2.0.so.0", Origin::System),
        ];
        let programs = ["/usr/bin/godot3-runner", "/usr/lib/ioquake3/client"];
        let packages = Packages::of(libraries.iter().map(|it| it.0).chain(programs), None);
        for (path, origin) in libraries {
            assert_eq!(packages.refine(path, of_file(path)), origin, "{path}");
        }
    }

    #[test]
    fn only_the_recorded_package_is_the_apps() {
        let packages = Packages::of(std::iter::empty(), Some("com.game"));
        for (path, origin) in [
            ("/data/app/~~a-b==/com.game-c-d==/base.apk", Origin::App),
            ("/data/app/com.game-1/lib/arm/libgame.so", Origin::App),
            ("/data/app/com.game.test-1/base.apk", Origin::App),
            ("/data/data/com.game/files/libmod.so", Origin::App),
            (
                "/data/app/~~a==/com.gamedriver-b==/base.apk",
                Origin::System,
            ),
        ] {
            assert_eq!(packages.refine(path, of_file(path)), origin, "{path}");
        }
    }
}
