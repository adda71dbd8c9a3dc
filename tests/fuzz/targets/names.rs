#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    frameperf_fuzz_checks::names(input);
});
