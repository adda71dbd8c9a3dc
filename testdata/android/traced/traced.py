"""traced.py DEVICE_ROOT: stands in for Perfetto's service on the adb rig.

It reads each config with Perfetto's published schema, refuses what the real service would, and
writes what the config asks for. If /rig/traced/refusal exists, it refuses with that text.
"""

import select
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from app_trace import AppTrace
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import (  # type: ignore[import]
    TraceConfig,
)

DEVICE = Path(sys.argv[1])
SERVICE = DEVICE / "rig/traced"
TAGS = DEVICE / "rig/properties/debug.atrace.tags.enableflags"


def objection(config: Any) -> str | None:
    size = config.ByteSize()
    config.DiscardUnknownFields()
    if config.ByteSize() != size:
        return "some fields are not in the schema"
    if any(it.config.target_buffer >= len(config.buffers) for it in config.data_sources):
        return "a data source has no buffer"
    if not config.write_into_file:
        return "this stand-in writes only as it goes"
    refusal = SERVICE / "refusal"
    return refusal.read_text().strip() if refusal.exists() else None


def serve(requests: TextIO) -> str:
    """Traces until the client closes its end or dies, and returns the client's last words."""
    path = DEVICE / requests.readline().strip().lstrip("/")
    config = TraceConfig.FromString((SERVICE / "config").read_bytes())
    if reason := objection(config):
        return f"Service error: {reason}"
    (SERVICE / "config.txt").write_text(str(config))
    trace = AppTrace(DEVICE, config)
    if trace.ftrace.atrace_categories:
        TAGS.write_text("0x100400e\n")
    with path.open("ab", buffering=0) as file:
        file.write(trace.heading())
        while not select.select([requests], [], [], config.file_write_period_ms / 1000)[0]:
            file.write(trace.news())
        file.write(trace.news())
    TAGS.write_text("0\n")
    return "Trace written into the output file"


while True:
    with (
        suppress(BrokenPipeError),
        (SERVICE / "replies").open("wb", buffering=0) as replies,
        (SERVICE / "requests").open() as session,
    ):
        replies.write(f"{serve(session)}\n".encode())
