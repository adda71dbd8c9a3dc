"""90 marked frames. Every 15th also runs load_level."""

import ctypes
import time

markers = ctypes.CDLL("libframeperf.so")
markers.frameperf_frame_begin.argtypes = [ctypes.c_uint64]


def physics() -> int:
    total = 0
    for step in range(20_000):
        total += step
    return total


def load_level() -> list[str]:
    return sorted(map(str, range(600_000)))


def tick(frame: int) -> None:
    markers.frameperf_frame_begin(16_666_667)
    physics()
    if frame % 15 == 0:
        load_level()
    markers.frameperf_frame_end()
    time.sleep(0.005)


for number in range(1, 91):
    tick(number)
