//! Copies the vdso that the kernel mapped into this process.
#![allow(unsafe_code)]

pub(crate) fn own_image() -> Option<Vec<u8>> {
    if !cfg!(any(target_os = "linux", target_os = "android")) {
        return None;
    }
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let is_vdso = |line: &&str| line.split_ascii_whitespace().nth(5) == Some("[vdso]");
    let mut fields = maps.lines().find(is_vdso)?.split(' ');
    let (start, end) = fields.next()?.split_once('-')?;
    if !fields.next()?.starts_with('r') {
        return None;
    }
    let start = usize::from_str_radix(start, 16).ok()?;
    let len = usize::from_str_radix(end, 16).ok()?.checked_sub(start)?;
    // SAFETY: the kernel says that this range is readable. The vdso never changes, and stays
    // mapped for the life of the process.
    let image =
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<u8>(start), len) };
    Some(image.to_vec())
}
