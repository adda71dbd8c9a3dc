"""Compares what frameperf saw of a game with the truth, and prints a row of scripts/games' table.

The game's folder holds frames.json, from `frameperf frames --json`, and frames.log, from hitch.c
or the game's own script. The exit status is 1 if they disagree.
"""

import argparse
import json
import sys
from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

TOLERANCE = 0.01
PACE_TOLERANCE = 0.02
# The length of a hitch in hitch.c.
HITCH_MS = 100
ROW = "{:<10}{:>7}{:>7}  {:<17}{:<17}{:<10}{}"
HEADER = ROW.format("Game", "Frames", "True", "Planted", "First finding", "In frames", "Result")


@dataclass(frozen=True)
class Frame:
    """A frame as frameperf saw it."""

    number: int
    start_ns: int
    duration_ms: float
    is_unfinished: bool
    culprits: list[str]


@dataclass(frozen=True)
class Recording:
    total: int
    frames: list[Frame]
    # The kind and the function of each finding, the most late time first.
    findings: list[tuple[str, str | None]]
    budget_ms: float


@dataclass(frozen=True)
class LoggedFrame:
    """A frame as the game logged it, some time before its present."""

    is_planted: bool
    # A game's script cannot read the recording's clock.
    time_ns: int | None


def read_recording(path: Path) -> Recording:
    report = json.loads(path.read_text())
    culprits_by_frame = {
        frame["number"]: [culprit["function"] for culprit in frame["culprits"]]
        for frame in report["frame_culprits"]
    }
    frames = [
        Frame(
            frame["number"],
            frame["start_ns"],
            frame["duration_ms"],
            frame["unfinished"],
            culprits_by_frame.get(frame["number"], []),
        )
        for frame in report["frames"]
    ]
    findings = [(finding["kind"], finding["function"]) for finding in report["findings"]]
    return Recording(report["total"], frames, findings, report["budget_ms"])


def read_log(path: Path) -> list[LoggedFrame]:
    rows = (line.split() for line in path.read_text().splitlines())
    return [LoggedFrame(row[0] == "1", int(row[1]) if row[1:] else None) for row in rows]


def read_overlay(path: Path) -> list[float]:
    """Returns the frame times in ms from a log of MangoHud or of Mesa's overlay layer."""
    rows = [line.replace(" ", "").split(",") for line in path.read_text().splitlines()]
    for index, row in enumerate(rows):
        for title in ("frametime", "frame_timing(us)"):
            if title in row:
                column = row.index(title)
                # An overlay sets itself up between its first reading of the clock and the first
                # present, so its first time covers more than a frame.
                return [float(values[column]) / 1000 for values in rows[index + 2 :]]
    sys.exit(f"error: {path} has no column of frame times")


def logged_within(log: list[LoggedFrame], frames: list[Frame], seconds: int) -> list[LoggedFrame]:
    """Returns what was logged during a recording of the given length."""
    # The last frame ends with the recording, whereas the first may begin a whole hitch into it.
    end_ns = frames[-1].start_ns + round(frames[-1].duration_ms * 10**6)
    start_ns = end_ns - seconds * 10**9
    return [
        logged
        for logged in log
        if logged.time_ns is not None and start_ns <= logged.time_ns < end_ns
    ]


def planted_frames(log: list[LoggedFrame], frames: list[Frame]) -> list[Frame | None]:
    """Returns the frame that holds each hitch, or None where frameperf has no such frame."""
    starts = [frame.start_ns for frame in frames]
    holders: list[Frame | None] = []
    for position, logged in enumerate(log):
        if logged.is_planted:
            # Work before a present belongs to the frame that the previous present began.
            earlier_presents = (
                position if logged.time_ns is None else bisect_right(starts, logged.time_ns)
            )
            is_seen = 0 < earlier_presents <= len(frames)
            holders.append(frames[earlier_presents - 1] if is_seen else None)
    return holders


def is_close(seen: float, true: float) -> bool:
    return abs(seen - true) <= TOLERANCE * true


def check_blame(
    function: str, recording: Recording, planted: list[Frame | None]
) -> tuple[str, list[str]]:
    """Returns in how many of its frames the function is named, and the faults."""
    blamed = {
        frame.number
        for frame in recording.frames
        if function in frame.culprits and not frame.is_unfinished
    }
    expected = {frame.number for frame in planted if frame}
    faults = []
    if not planted:
        faults.append("the game ended before its first hitch")
    if None in planted:
        faults.append("a hitch lies outside the frames")
    if expected - blamed:
        faults.append(f"{function} is not named in frames {sorted(expected - blamed)}")
    if blamed - expected:
        faults.append(f"{function} is wrongly named in frames {sorted(blamed - expected)}")
    return f"{len(blamed & expected)} of {len(planted)}", faults


def check_times(frames: list[Frame], theirs: list[float]) -> tuple[str, list[str]]:
    """Compares the frame times with an overlay's. Returns the figures and the faults."""
    finished = [frame for frame in frames if not frame.is_unfinished]
    if not 0 < len(theirs) <= len(finished):
        return "", [f"the overlay logged {len(theirs)} times for {len(finished)} finished frames"]

    # An overlay's log covers a part of the run, and has no clock in common with the recording.
    def misfit(offset: int) -> float:
        pairs = zip(finished[offset:], theirs, strict=False)
        return sum(abs(frame.duration_ms - their_ms) for frame, their_ms in pairs)

    offset = min(range(len(finished) - len(theirs) + 1), key=misfit)
    ours = finished[offset : offset + len(theirs)]
    our_mean, their_mean = fmean(frame.duration_ms for frame in ours), fmean(theirs)

    # The two read the clock at different points of a frame. With one threshold, a frame that
    # chance brought near it would count as a disagreement.
    long_in_both: list[int] = []
    long_in_one: list[int] = []
    for frame, their_ms in zip(ours, theirs, strict=True):
        shorter, longer = sorted((frame.duration_ms, their_ms))
        if longer >= HITCH_MS:
            (long_in_both if shorter >= longer / 2 else long_in_one).append(frame.number)

    faults = []
    if not is_close(our_mean, their_mean):
        faults.append(f"the means differ by more than {TOLERANCE:.0%}")
    if long_in_one:
        faults.append(f"frames {long_in_one} stand out in only one of the two")
    if not long_in_both:
        faults.append("no frame stands out in both")
    figures = (
        f"mean of {len(theirs)} frames: {our_mean:.4f} ms, the overlay's {their_mean:.4f} ms; "
        f"{len(long_in_both)} stand out in both, {len(long_in_one)} in one"
    )
    return figures, faults


def check_pace(recording: Recording, cap: int) -> tuple[str, list[str]]:
    fps = 1000 / recording.budget_ms
    is_off = abs(fps - cap) > PACE_TOLERANCE * cap
    faults = [f"the pace is off by more than {PACE_TOLERANCE:.0%}"] if is_off else []
    return f"inferred pace: {fps:.1f} fps, capped at {cap}", faults


def judge(args: argparse.Namespace) -> bool:
    folder, function, seconds = args.folder, args.planted, args.seconds
    recording = read_recording(folder / "frames.json")
    log = read_log(folder / "frames.log")
    if seconds:
        log = logged_within(log, recording.frames, seconds)
    true_count = args.count or len(log)
    planted = planted_frames(log, recording.frames)
    if seconds:
        # Either end of the recording may cut the frame of a hitch short.
        planted = [frame for frame in planted if frame and not frame.is_unfinished]

    hits, faults = check_blame(function, recording, planted)
    findings = recording.findings
    if args.freezes:
        if not findings or findings[0][0] != "freeze":
            faults.append("the first finding is not the freeze")
        findings = findings[1:]
    named = (findings[0][1] if findings else None) or "-"
    if named != function:
        faults.append(f"{function} does not come first")
    if not is_close(recording.total, true_count):
        faults.append(f"the count is off by more than {TOLERANCE:.0%}")
    figures = ""
    if args.overlay:
        figures, time_faults = check_times(recording.frames, read_overlay(args.overlay))
        faults += time_faults
    if args.cap:
        figures, pace_faults = check_pace(recording, args.cap)
        faults += pace_faults

    result = "FAILED" if faults else "ok"
    print(ROW.format(folder.name, recording.total, true_count, function, named[:14], hits, result))
    for note in filter(None, [figures, *faults]):
        print(f"    {note}")
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("header", help="print the table's header")
    row = commands.add_parser("row", help="judge one game")
    row.add_argument("folder", type=Path)
    row.add_argument("--planted", default="planted_hitch", help="the function to be named")
    row.add_argument("--count", type=int, help="the game's own count, in place of the log's")
    row.add_argument("--seconds", type=int, help="the length of a recording that attached")
    row.add_argument("--overlay", type=Path, help="an overlay's log of the same run")
    row.add_argument("--freezes", action="store_true", help="a planted freeze must come before it")
    row.add_argument("--cap", type=int, help="the frame rate that the game limits itself to")
    args = parser.parse_args()
    if args.command == "header":
        print(HEADER)
        return 0
    return 0 if judge(args) else 1


if __name__ == "__main__":
    sys.exit(main())
