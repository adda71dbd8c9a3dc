//! `frameperf app` through a real adb and adbd. docs/testing.md describes the rig.

/// A [`phone::Phone`] with the game installed. Returns from the test if the rig cannot run here.
macro_rules! phone {
    ($android:ident, $root:ident, $kind:ident) => {{
        use frameperf_testkit::{Android, AppKind, Root};
        match super::phone::Phone::new(Android::$android, Root::$root, AppKind::$kind) {
            Some(phone) => phone,
            None => return,
        }
    }};
}

mod errors;
mod frames;
mod interruptions;
mod isolation;
mod perfetto;
mod phone;
mod routes;
mod scenarios;
mod timing;
