//! Ctrl-C ends the wait that is under way, so that the device can still be put in order.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use signal_hook::{consts, flag};

static PENDING: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on a signal ends the program only if the one before it is still unanswered.
pub fn catch_interrupts() -> io::Result<()> {
    for signal in [consts::SIGINT, consts::SIGTERM] {
        flag::register_conditional_shutdown(signal, 1, PENDING.clone())?;
        flag::register(signal, PENDING.clone())?;
    }
    // A terminal that closes may send several.
    #[cfg(unix)]
    flag::register(consts::SIGHUP, PENDING.clone())?;
    Ok(())
}

/// Whether a signal came since the last call.
pub fn take() -> bool {
    PENDING.swap(false, Ordering::SeqCst)
}

pub fn check() -> Result<()> {
    ensure!(!take(), "interrupted");
    Ok(())
}
