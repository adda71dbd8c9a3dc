//! The rig keeps its own promises, without which the other tests would prove little.

use std::fs;

#[test]
fn the_device_is_apart_from_the_machine() {
    let phone = phone!(Ten, Adb, Debuggable);
    let setting = "/proc/sys/kernel/kptr_restrict";
    let real = fs::read_to_string(setting).unwrap();
    assert_eq!(phone.rig.host("adb shell id -u"), "2000\n");
    assert_eq!(
        phone.rig.host("adb shell run-as com.example.game id -u"),
        "10100\n"
    );
    assert_eq!(
        phone
            .rig
            .device(&format!("echo 7 >{setting}; cat {setting}")),
        "7\n"
    );
    assert_eq!(fs::read_to_string(setting).unwrap(), real);

    phone
        .rig
        .host("test ! -e /data/local/tmp && test ! -e /system/lib64");
    assert_eq!(
        phone.rig.host("ip -br link show up | cut -d' ' -f1"),
        "lo\n"
    );
    // The filter that denies adbd vsock.
    phone
        .rig
        .device("grep -q '^Seccomp:.2' /proc/$(</rig/adbd.pid)/status");
}
