//! The calls of `frameperf.h`, for any language that can call C.
