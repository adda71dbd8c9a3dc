//! What the sections of a starting app's main thread stand for. The names are Perfetto's, which has
//! none for the loading of classes.

pub const BINDER: &str = "binder";

const BY_NAME: [(&str, &str); 9] = [
    ("bindApplication", "bind_application"),
    ("activityStart", "activity_start"),
    ("activityRestart", "activity_restart"),
    ("activityResume", "activity_resume"),
    ("clientTransactionExecuted", "client_transaction_executed"),
    ("inflate", "inflate"),
    (
        "ResourcesManager#getResources",
        "resources_manager_get_resources",
    ),
    ("Contending for pthread mutex", "mutex_contention"),
    ("mm_vmscan_direct_reclaim", "kernel_memory_reclaim"),
];

/// The first that fits counts.
const BY_PREFIX: [(&str, &str); 8] = [
    ("monitor contention", "monitor_contention"),
    ("Lock contention on a monitor lock", "monitor_contention"),
    ("Lock contention", "art_lock_contention"),
    ("GC: Wait For", "userspace_memory_reclaim"),
    ("dlopen", "dlopen"),
    ("VerifyClass", "verify_class"),
    ("OpenDexFilesFromOat", "open_dex_files_from_oat"),
    ("Choreographer#doFrame", "choreographer_do_frame"),
];

pub fn of_section(name: &str) -> Option<&'static str> {
    // ART traces the loading of a class under its descriptor.
    if name.starts_with('L') && name.ends_with(';') {
        return Some("class_loading");
    }
    let named = BY_NAME.iter().find(|it| name == it.0);
    let found = named.or_else(|| BY_PREFIX.iter().find(|it| name.starts_with(it.0)));
    found.map(|it| it.1)
}
