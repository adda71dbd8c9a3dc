"""Marks 30 frames through ctypes. With libframeperf.so on LD_LIBRARY_PATH:

frameperf record python3 game.py
"""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager

markers = ctypes.CDLL("libframeperf.so")
markers.frameperf_frame_begin.argtypes = [ctypes.c_uint64]
markers.frameperf_name.argtypes = [ctypes.c_char_p]
markers.frameperf_name.restype = ctypes.c_uint32
markers.frameperf_section_begin.argtypes = [ctypes.c_uint32]


@contextmanager
def frame(budget_ns: int = 0) -> Iterator[None]:
    markers.frameperf_frame_begin(budget_ns)
    try:
        yield
    finally:
        markers.frameperf_frame_end()


@contextmanager
def section(name: str) -> Iterator[None]:
    markers.frameperf_section_begin(markers.frameperf_name(name.encode()))
    try:
        yield
    finally:
        markers.frameperf_section_end()


def work(seconds: float) -> None:
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        pass


def main() -> None:
    for number in range(1, 31):
        with frame(16_666_667):
            with section("physics"):
                work(0.002)
            if number % 10 == 0:
                with section("load level"):
                    work(0.03)


if __name__ == "__main__":
    main()
