//! Android's own tracing, for the events that no recorder takes.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::layout::NAME_BYTES;

#[repr(C)]
pub struct ATrace {
    is_enabled: extern "C" fn() -> bool,
    begin: unsafe extern "C" fn(*const c_char),
    end: extern "C" fn(),
}

static ATRACE: AtomicPtr<ATrace> = AtomicPtr::new(std::ptr::null_mut());

thread_local! {
    /// A bit for each open section, the innermost lowest: whether it went to ATrace.
    static SECTIONS: Cell<u64> = const { Cell::new(0) };
    static HAS_FRAME: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub fn get() -> Option<&'static ATrace> {
    // SAFETY: it is null or a leaked box.
    unsafe { ATRACE.load(Ordering::Acquire).as_ref() }
}

/// Off Android, only a library that the process has loaded already is used.
pub fn find() {
    let only_loaded = match cfg!(target_os = "android") {
        true => 0,
        false => libc::RTLD_NOLOAD,
    };
    // SAFETY: the names end in NUL, the types are the NDK's, and the library is never closed.
    let load = || unsafe {
        let library = libc::dlopen(c"libandroid.so".as_ptr(), libc::RTLD_NOW | only_loaded);
        let found = |it: *mut c_void| (!it.is_null()).then_some(it);
        let symbol = |name: &CStr| found(libc::dlsym(found(library)?, name.as_ptr()));
        Some(transmute::<[*mut c_void; 3], ATrace>([
            symbol(c"ATrace_isEnabled")?,
            symbol(c"ATrace_beginSection")?,
            symbol(c"ATrace_endSection")?,
        ]))
    };
    if get().is_some() {
        return;
    }
    match load() {
        Some(atrace) => ATRACE.store(Box::leak(Box::new(atrace)), Ordering::Release),
        // SAFETY: it takes no arguments. It clears our error, which the app would take for its own.
        None => _ = unsafe { libc::dlerror() },
    }
}

impl ATrace {
    pub fn begin_frame(&self, budget: u64, is_taken: bool) {
        self.end_frame();
        if !is_taken && (self.is_enabled)() {
            self.begin(format!("frameperf:frame {budget}").as_bytes());
            HAS_FRAME.set(true);
        }
    }

    pub fn end_frame(&self) {
        if HAS_FRAME.take() {
            (self.end)();
        }
    }

    pub fn begin_section<T: AsRef<[u8]>>(&self, text: impl FnOnce() -> T, is_taken: bool) {
        let is_traced = !is_taken && (self.is_enabled)();
        SECTIONS.set(SECTIONS.get() << 1 | u64::from(is_traced));
        if is_traced {
            self.begin(text().as_ref());
        }
    }

    pub fn end_section(&self) {
        if SECTIONS.replace(SECTIONS.get() >> 1) & 1 != 0 {
            (self.end)();
        }
    }

    fn begin(&self, text: &[u8]) {
        let mut name = [0; NAME_BYTES + 1];
        let len = text.len().min(NAME_BYTES);
        name[..len].copy_from_slice(&text[..len]);
        // SAFETY: the name ends in NUL.
        unsafe { (self.begin)(name.as_ptr().cast()) }
    }
}
