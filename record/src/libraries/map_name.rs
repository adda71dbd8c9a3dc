//! What the name of a mapping tells of its contents.

use frameperf_perfdata::Mmap;
use frameperf_symbols::{is_archive_path, is_shared_memory};

/// Our name for a place whose Java code was replaced.
pub const REPLACED_JAVA: &[u8] = b"[anon:replaced Java code]";

const JAVA_CACHES: [&[u8]; 11] = [
    b"/memfd:jit-cache",
    b"/memfd:jit-zygote-cache",
    b"/memfd:/jit-cache",
    b"/memfd:/jit-zygote-cache",
    b"/dev/ashmem/dalvik-jit-code-cache",
    b"/dev/ashmem/jit-zygote-cache",
    b"[anon:dalvik-jit-code-cache",
    b"[anon:dalvik-zygote-jit-code-cache",
    // Kernels that can name shared memory show this in place of the memfd's name.
    b"[anon_shmem:dalvik-jit-code-cache",
    b"[anon_shmem:dalvik-zygote-jit-code-cache",
    REPLACED_JAVA,
];

pub fn without_deleted(path: &[u8]) -> &[u8] {
    path.strip_suffix(b" (deleted)").unwrap_or(path)
}

pub fn is_file(path: &[u8]) -> bool {
    let memory: [&[u8]; 3] = [b"//", b"/dev/zero", b"/dev/ashmem"];
    path.starts_with(b"/") && !memory.iter().any(|it| path.starts_with(it)) && !is_java_cache(path)
}

/// Whether it is the runnable view of memory that a compiler writes through another, as in .NET.
/// Libraries are mapped privately.
pub fn is_shared_code(mmap: &Mmap) -> bool {
    mmap.flags & libc::MAP_SHARED as u32 != 0
        && mmap.prot & libc::PROT_EXEC as u32 != 0
        && is_shared_memory(mmap.path)
}

/// Whether ART's JIT compiler puts its code there.
pub fn is_java_cache(path: &[u8]) -> bool {
    JAVA_CACHES.iter().any(|it| path.starts_with(it))
}

pub fn is_zygote_cache(path: &[u8]) -> bool {
    is_java_cache(path) && path.windows(6).any(|it| it == b"zygote")
}

/// `X.apk!/classes.dex`, for the memory that ART unpacked that entry into.
pub fn extracted_dex(name: &[u8]) -> Option<Vec<u8>> {
    let name = str::from_utf8(without_deleted(name)).ok()?;
    let name = match name.strip_prefix("[anon:dalvik-") {
        Some(rest) => rest.strip_suffix(']')?,
        None => name.strip_prefix("/dev/ashmem/dalvik-")?,
    };
    let (entry, location) = name.split_once(" extracted in memory from ")?;
    let archive = location.split('!').next()?;
    // The kernel may have cut the name short.
    is_archive_path(archive.as_bytes()).then(|| format!("{archive}!/{entry}").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unpacked_bytecode_is_named_after_its_entry() {
        for (name, path) in [
            (
                "[anon:dalvik-classes.dex extracted in memory from /a.apk]",
                Some("/a.apk!/classes.dex"),
            ),
            (
                "/dev/ashmem/dalvik-c2.dex extracted in memory from /a.jar!c2.dex (deleted)",
                Some("/a.jar!/c2.dex"),
            ),
            (
                "[anon:dalvik-classes.dex extracted in memory from /data/app/~~cut]",
                None,
            ),
            ("[anon:dalvik-DEX data]", None),
        ] {
            assert_eq!(extracted_dex(name.as_bytes()), path.map(Vec::from));
        }
    }

    #[test]
    fn named_shared_memory_can_be_a_java_cache() {
        let kinds = |name: &[u8]| (is_java_cache(name), is_zygote_cache(name));
        assert_eq!(kinds(b"[anon_shmem:dalvik-jit-code-cache]"), (true, false));
        assert_eq!(
            kinds(b"[anon_shmem:dalvik-zygote-jit-code-cache]"),
            (true, true)
        );
        assert_eq!(
            kinds(b"[anon_shmem:dalvik-data-code-cache]"),
            (false, false)
        );
    }
}
