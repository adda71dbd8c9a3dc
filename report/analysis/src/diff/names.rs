//! Names without the parts that differ from build to build, or from run to run.

/// What compilers append to a function that they split, clone or rename.
const SUFFIXES: [&str; 11] = [
    "__part",
    "__uniq",
    "cfi",
    "cold",
    "constprop",
    "isra",
    "llvm",
    "localalias",
    "lto_priv",
    "part",
    "specialized",
];
const DEX_IN_MEMORY: &str = "dexfile_in_memory";
const RUST_HASH_DIGITS: usize = 16;
const CFI_HASH_DIGITS: usize = 32;

pub fn function(name: &str) -> &str {
    let mut name = name.split_once("@@").map_or(name, |it| it.0);
    // Demanglers print a suffix as LLVM does, or as GNU's tools do.
    while let Some((rest, suffix)) = enclosed(name, " (.", ')').or(enclosed(name, " [clone .", ']'))
        && is_suffix(suffix)
    {
        name = rest;
    }
    // From the first dot, so that a Java method named `part` keeps its name.
    if let Some((rest, suffix)) = name.split_once('.')
        && !rest.is_empty()
        && is_suffix(suffix)
    {
        name = rest;
    }
    without_hash(name, "::h", RUST_HASH_DIGITS)
        .or_else(|| without_hash(name.strip_suffix('E')?, "17h", RUST_HASH_DIGITS))
        .or_else(|| without_hash(name, "$", CFI_HASH_DIGITS))
        .unwrap_or(name)
}

fn enclosed<'a>(name: &'a str, opening: &str, closing: char) -> Option<(&'a str, &'a str)> {
    name.strip_suffix(closing)?.rsplit_once(opening)
}

fn is_suffix(text: &str) -> bool {
    text.split('.')
        .all(|word| SUFFIXES.contains(&word) || is_number(word))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn without_hash<'a>(name: &'a str, mark: &str, digits: usize) -> Option<&'a str> {
    let (rest, hash) = name.split_at_checked(name.len().checked_sub(digits)?)?;
    let is_hash = hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    rest.strip_suffix(mark).filter(|_| is_hash)
}

/// A file name without its version, or the hash that Cargo gives it.
pub fn library(file_name: &str) -> String {
    // The rest of such a name is a pid and addresses.
    if file_name.starts_with(DEX_IN_MEMORY) {
        return DEX_IN_MEMORY.to_owned();
    }
    let name = file_name
        .trim_end_matches(" (deleted)")
        .trim_matches(['[', ']']);
    let (stem, extension) = match name.split_once(".so") {
        Some((stem, rest)) if rest.is_empty() || rest.starts_with('.') => (stem, ".so"),
        _ => (name, ""),
    };
    let stem = without_hash(stem, "-", RUST_HASH_DIGITS).unwrap_or(stem);
    format!("{stem}{extension}")
}

/// Numbers become `#`: they are pids, or tell apart threads that share their work by chance.
pub fn thread(name: &str) -> String {
    let mut family = String::new();
    for character in name.chars() {
        match character {
            '0'..='9' if family.ends_with('#') => {}
            '0'..='9' => family.push('#'),
            _ => family.push(character),
        }
    }
    family
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_lose_only_what_a_compiler_added() {
        for (name, expected) in [
            ("draw.constprop.0.isra.0", "draw"),
            ("draw.llvm.8841203", "draw"),
            ("draw.__uniq.1234.cold", "draw"),
            ("draw(int) (.part.3)", "draw(int)"),
            ("draw() [clone .isra.0] [clone .cold]", "draw()"),
            ("game::draw::h0123456789abcdef", "game::draw"),
            ("_ZN4draw17h0123456789abcdefE", "_ZN4draw"),
            ("draw$0123456789abcdef0123456789abcdef", "draw"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
        ] {
            assert_eq!(function(name), expected);
        }
        for name in [
            "com.game.Body.part",
            "memcpy@plt",
            ".cold",
            "f(a (.x)",
            "渲染线程渲染线程",
        ] {
            assert_eq!(function(name), name);
        }
    }

    #[test]
    fn other_names_lose_their_numbers() {
        assert_eq!(library("libz.so.1.3"), "libz.so");
        assert_eq!(library("libstd-0123456789abcdef.so"), "libstd.so");
        assert_eq!(library("a.socket (deleted)"), "a.socket");
        let dex = library("dexfile_in_memory_pid_7_addr_0x10-0x90");
        assert_eq!(dex, "dexfile_in_memory");
        assert_eq!(thread("binder:4711_2"), "binder:#_#");
    }
}
