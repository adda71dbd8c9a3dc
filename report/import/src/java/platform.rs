//! Tells the system's methods in a JIT cache from the app's.
//!
//! A debuggable app runs without the boot image's compiled code, so its cache holds much of both.

use frameperf_profile::{Function, Id, Origin, Profile};
use rustc_hash::FxHashMap;

use super::method_name::method_name;

/// What Android and Java themselves provide. Plain `com.android.` also names apps and their tools.
const PACKAGES: &str = "android. com.android.i18n. com.android.icu. com.android.internal. \
    com.android.okhttp. com.android.org. com.android.webview. dalvik. java. javax. jdk. libcore. \
    org.apache.harmony. org.json. org.w3c.dom. org.xml.sax. org.xmlpull. sun.";
/// Within those, the libraries that apps carry themselves.
const BUNDLED: &str = "android.arch. android.databinding. android.support. javax.inject.";
/// No app can define a class there, so the file that holds one does not matter.
const RESERVED: &str = "java.";

/// Goes by the file in which a sample met the method's class, or else by its package.
pub fn mark_methods(profile: &mut Profile, is_method: impl Fn(Id<Function>) -> bool) {
    let methods = (profile.functions.iter()).filter(|it| is_method(it.0) && it.1.is_resolved);
    let classes = methods.filter_map(|(id, function)| {
        let (class, _) = method_name(function).rsplit_once('.')?;
        Some((id, class, profile.libraries[function.library].origin))
    });
    let (compiled, in_files): (Vec<_>, Vec<_>) = classes.partition(|it| it.2 == Origin::Jit);
    let mut is_systems = FxHashMap::default();
    for &(_, class, origin) in &in_files {
        // Obfuscated classes of the app and of the WebView can have the same name.
        *is_systems.entry(class).or_insert(true) &=
            origin == Origin::System || class.starts_with(RESERVED);
    }
    let platforms = compiled.into_iter().filter(|(_, class, _)| {
        let is_in = |list: &str| {
            list.split_ascii_whitespace()
                .any(|it| class.starts_with(it))
        };
        (is_systems.get(class).copied()).unwrap_or_else(|| is_in(PACKAGES) && !is_in(BUNDLED))
    });
    let reserved = in_files.iter().filter(|it| it.1.starts_with(RESERVED));
    let platforms = platforms.map(|it| it.0).chain(reserved.map(|it| it.0));
    for id in Vec::from_iter(platforms) {
        profile.functions[id].is_platforms = true;
    }
}

#[cfg(test)]
mod tests {
    use frameperf_fixture::Fixture;

    use super::*;

    #[test]
    fn a_class_belongs_to_its_file_or_else_to_its_package() {
        let expected = [
            ("android.view.View.draw", Origin::System),
            (
                "void java.util.HashMap.put(java.lang.Object)",
                Origin::System,
            ),
            ("com.maker.Skin.measure", Origin::System),
            ("android.support.v4.Pager.draw", Origin::Jit),
            ("com.android.launcher3.Icon.draw", Origin::Jit),
            ("org.json.Bundled.parse", Origin::Jit),
            ("a.b.c", Origin::Jit),
        ];
        let mut fixture = Fixture::new();
        for in_file in [
            "libc!com.maker.Skin.draw",
            "org.json.Bundled.next",
            "a.b.d",
            "libc!a.b.e",
        ] {
            fixture.add(in_file, 1);
        }
        let mut profile = fixture.profile;
        let jit = profile
            .libraries
            .iter()
            .find(|it| it.1.origin == Origin::Jit)
            .unwrap()
            .0;
        let ids = expected.map(|it| {
            profile
                .functions
                .push(Function::new(jit, it.0.as_bytes(), true))
        });
        mark_methods(&mut profile, |_| true);
        let origins = ids.map(|id| profile.origin_of(&profile.functions[id]));
        assert_eq!(origins, expected.map(|it| it.1));
    }
}
