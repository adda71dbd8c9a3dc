"""A synthetic Perfetto trace of the frames that janky_app.c has really drawn.

Around each frame it invents what only a device has: a RenderThread, SurfaceFlinger, a Binder call
to system_server, and another app, whose names all contain "private".
"""

import time
from pathlib import Path
from typing import Any

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import (  # type: ignore[import]
    Trace,
)

PERIOD = 16_666_666
# By this the device's boot clock, which the trace is on, is ahead of the app's.
SUSPENDED = 5000 * 10**9
MONOTONIC, BOOTTIME = 3, 6
RENDERER, FLINGER, SERVER, SERVER_THREAD, OTHER = 30001, 30002, 30003, 30004, 30005
ON_TIME, LATE = 1, 2
NO_JANK, DEADLINE_MISSED = 1, 64


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(fields: dict[int, int | bytes]) -> bytes:
    """FrameTimeline is an extension that the schema for Python leaves out."""
    return b"".join(
        varint(tag << 3) + varint(value)
        if isinstance(value, int)
        else varint(tag << 3 | 2) + varint(len(value)) + value
        for tag, value in fields.items()
    )


class AppTrace:
    def __init__(self, device: Path, config: Any) -> None:
        self.sources = {it.config.name: it.config for it in config.data_sources}
        self.ftrace = self.sources["linux.ftrace"].ftrace_config
        self.package = self.ftrace.atrace_apps[0]
        self.logs = device / "data/data" / self.package
        self.since = time.monotonic_ns()
        self.lines_read: dict[Path, int] = {}
        self.pid = self.cookie = 0
        self.trace = Trace()
        self.timeline = b""
        self.events: list[tuple[int, int, str, dict[str, Any]]] = []

    def heading(self) -> bytes:
        clocks = self.packet().clock_snapshot.clocks
        clocks.add(clock_id=MONOTONIC, timestamp=self.since)
        clocks.add(clock_id=BOOTTIME, timestamp=self.since + SUSPENDED)
        return self.take()

    def news(self) -> bytes:
        """What the app has logged since the last call."""
        if not (self.pid or self.find_app()):
            return b""
        for line in self.new_lines("sections"):
            words = line.split()
            at = int(words[-3].strip(":").replace(".", "")) * 1000 - SUSPENDED
            self.event(at, self.pid, "print", buf=words[-1] + "\n")
        for row in self.new_lines("framestats.35"):
            cells = [int(it) for it in row.split(",")[:-1]]
            self.view_frame(cells[1], vsync=cells[2], start=cells[5], end=cells[16])
        for row in self.new_lines("layer.[1-9]"):
            end = int(row.split()[0])
            self.section(self.pid, self.pid, "queueBuffer", end, end + 20_000)
        self.write_events()
        return self.take()

    def packet(self) -> Any:
        return self.trace.packet.add(trusted_packet_sequence_id=1)

    def take(self) -> bytes:
        data: bytes = self.trace.SerializeToString() + self.timeline
        self.trace, self.timeline = Trace(), b""
        return data

    def new_lines(self, pattern: str) -> list[str]:
        new = []
        for log in sorted(self.logs.glob(pattern)):
            try:
                lines = log.read_text().split("\n")[:-1]
            except FileNotFoundError:
                continue
            new += lines[self.lines_read.get(log, 0) :]
            self.lines_read[log] = len(lines)
        return new

    def find_app(self) -> bool:
        first = self.new_lines("sections")[:1]
        self.lines_read.clear()
        if not first:
            return False
        self.pid = int(first[0].split()[0].removeprefix("game-"))
        if "linux.process_stats" in self.sources:
            packet = self.packet()
            packet.timestamp = self.since + SUSPENDED
            tree = packet.process_tree
            for pid, name in [
                (self.pid, self.package),
                (FLINGER, "/system/bin/surfaceflinger"),
                (SERVER, "system_server"),
                (OTHER, "com.example.private"),
            ]:
                tree.processes.add(pid=pid, ppid=1, cmdline=[name])
            tree.threads.add(tid=RENDERER, tgid=self.pid, name="RenderThread")
            tree.threads.add(tid=SERVER_THREAD, tgid=SERVER, name="binder:1")
        return True

    def view_frame(self, token: int, vsync: int, start: int, end: int) -> None:
        self.section(self.pid, self.pid, f"Choreographer#doFrame {token}", start, end + 30_000)
        self.section(self.pid, RENDERER, f"DrawFrames {token}", end + 10_000, end + 90_000)
        self.section(OTHER, OTHER, "private work", start, end)
        self.binder_call(2 * token, start + 1000)

        is_late = end > vsync + PERIOD
        shown = (end // PERIOD + 1) * PERIOD
        display = 10**6 + token
        verdict = {6: LATE, 7: 0, 9: DEADLINE_MISSED} if is_late else {6: ON_TIME, 7: 1, 9: NO_JANK}
        for pid, layer in [(self.pid, self.package), (OTHER, "com.example.private")]:
            surface: dict[int, int | bytes] = {2: token, 3: display, 4: pid}
            surface[5] = f"TX - {layer}/{layer}.MainActivity#0".encode()
            self.timeline_frame(3, surface, vsync, vsync + PERIOD)
            self.timeline_frame(4, {**surface, **verdict, 10: 1}, start, end + 90_000)
        self.timeline_frame(1, {2: display, 3: FLINGER}, shown, shown + PERIOD)
        composed: dict[int, int | bytes] = {2: display, 3: FLINGER, 4: ON_TIME, 5: 1, 7: 1, 8: 1}
        self.timeline_frame(2, composed, shown, shown + PERIOD)

    def binder_call(self, number: int, at: int) -> None:
        for step, (sender, pid, receiver) in enumerate(
            [(self.pid, SERVER, SERVER_THREAD), (SERVER_THREAD, self.pid, self.pid)]
        ):
            call = {"debug_id": number + step}
            sent = at + step * 10_000
            to = {"to_proc": pid, "to_thread": receiver * step, "reply": step}
            self.event(sent, sender, "binder_transaction", **call, **to)
            self.event(sent + 1000, receiver, "binder_transaction_received", **call)
        self.section(SERVER, SERVER_THREAD, "AIDL::relayout", at + 2000, at + 9000)
        self.section(SERVER, SERVER_THREAD, "AIDL::private", at + 20_000, at + 30_000)

    def timeline_frame(
        self, kind: int, fields: dict[int, int | bytes], start: int, end: int
    ) -> None:
        if "android.surfaceflinger.frametimeline" not in self.sources:
            return
        self.cookie += 1
        begin, finish = message({1: self.cookie, **fields}), message({1: self.cookie})
        for at, event in [(start, message({kind: begin})), (end, message({5: finish}))]:
            self.timeline += message({1: message({8: at + SUSPENDED, 10: 2, 76: event})})

    def section(self, pid: int, tid: int, name: str, start: int, end: int) -> None:
        if {"gfx", "view", "aidl"} <= set(self.ftrace.atrace_categories):
            self.event(start, tid, "print", buf=f"B|{pid}|{name}\n")
            self.event(end, tid, "print", buf=f"E|{pid}\n")

    def event(self, at: int, tid: int, name: str, **fields: Any) -> None:
        if any(it.endswith(f"/{name}") for it in self.ftrace.ftrace_events):
            self.events.append((at + SUSPENDED, tid, name, fields))

    def write_events(self) -> None:
        bundle = self.packet().ftrace_events
        bundle.cpu = 0
        for at, tid, name, fields in sorted(self.events, key=lambda it: it[0]):
            bundle.event.add(timestamp=at, pid=tid, **{name: fields})
        self.events.clear()
