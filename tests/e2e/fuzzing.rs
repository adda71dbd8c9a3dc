//! The fuzz targets' checks, on their seeds. `scripts/fuzz` does the fuzzing.

use std::fs;

use frameperf_fuzz_checks as checks;
use frameperf_testkit::{has_tools, run, workspace_root};

use crate::support::{FRAMEPERF, Lab, needs_root};

type Check = fn(&[u8]) -> usize;

const TARGETS: [(&str, Check); 12] = [
    ("art", checks::art),
    ("dex", checks::dex),
    ("dumps", checks::dumps),
    ("ehabi", checks::ehabi),
    ("go", checks::go),
    ("markers", checks::markers),
    ("names", checks::names),
    ("perf_data", checks::perf_data),
    ("perfetto", checks::perfetto),
    ("stack_maps", checks::stack_maps),
    ("traces", checks::traces),
    ("windows", checks::windows),
];

#[test]
fn each_target_calls_its_check() {
    let fuzz = workspace_root().join("tests/fuzz");
    assert_eq!(
        fs::read_dir(fuzz.join("targets")).unwrap().count(),
        TARGETS.len()
    );
    for (name, _) in TARGETS {
        let source = fs::read_to_string(fuzz.join(format!("targets/{name}.rs"))).unwrap();
        assert!(source.contains(&format!("frameperf_fuzz_checks::{name}(input)")));
    }
}

#[test]
fn every_seed_is_understood() {
    let tools = [
        "perf",
        "smali",
        "zip",
        "xz",
        "lld-link",
        "arm-linux-gnueabihf-gcc",
    ];
    if !cfg!(target_arch = "x86_64") || !has_tools(&tools) || !needs_root() {
        return;
    }
    let lab = Lab::new();
    let make = workspace_root().join("tests/fuzz/seeds/make");
    run(lab.command("bash").arg(make).args([FRAMEPERF, "seeds"]));
    for (name, check) in TARGETS {
        assert_eq!(check(b"nothing of the kind"), 0, "{name}");
        let seeds = Vec::from_iter(fs::read_dir(lab.path("seeds").join(name)).unwrap());
        assert!(!seeds.is_empty(), "{name}");
        for seed in seeds {
            let path = seed.unwrap().path();
            assert!(check(&fs::read(&path).unwrap()) > 0, "{path:?}");
        }
    }
}
