"""Plays generated engines under `frameperf run`, and scores the findings against the truth.

An engine that has a recording in the folder is only judged again. The exit status is 1 if a target
is missed. docs/findings.md has the method.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from shapes import Engine, engine

Finding = dict[str, Any]

LEAST_RIGHT = 0.95
MOST_INNOCENT = 0.02
TOLERANCE = 0.15
KINDS = {"freeze": ["freeze"], "slowdown": ["slowdown"], "starvation": ["hitch", "slowdown"]}
CAUSES = {"sleep": ["blocked"], "file": ["blocked"], "starvation": ["starved"]}


@dataclass(frozen=True)
class Result:
    is_right: bool
    innocents: list[str]
    # Of the first finding, and by the engine's own clock.
    late_ms: float
    planted_ms: float

    @property
    def is_matched(self) -> bool:
        return abs(self.late_ms - self.planted_ms) <= TOLERANCE * self.planted_ms


def record(game: Engine, folder: Path, program: Path) -> None:
    folder.mkdir()
    os.mkfifo(folder / "rival.fifo")
    command = [str(program), *game.arguments()]
    rival = None
    if game.fault == "starvation" and game.settings["rivals"] == "foreign":
        rival = subprocess.Popen([*command, "rival=1"], cwd=folder)
    try:
        with (folder / "run.out").open("w") as out:
            run = ["frameperf", "run", *command]
            subprocess.run(run, cwd=folder, stdout=out, stderr=out, check=True, timeout=120)
    finally:
        if rival:
            rival.kill()
            rival.wait()


def findings_of(game: Engine, folder: Path) -> list[Finding]:
    flags = ["--frame-data", "latency.txt"] if game.source == "times" else []
    command = ["frameperf", "frames", "--json", *flags]
    output = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    findings: list[Finding] = json.loads(output)["findings"]
    return findings


def planted_late_ms(folder: Path) -> float:
    rows = [line.split() for line in (folder / "frames.log").read_text().splitlines()]
    typical = median(float(ms) for ms, is_planted in rows if is_planted == "0")
    return sum(max(float(ms) - typical, 0) for ms, is_planted in rows if is_planted == "1")


def judge(game: Engine, findings: list[Finding], planted_ms: float) -> Result:
    # An engine that is over budget has a second true finding, of any size: its hot function.
    def is_its_pace(it: Finding) -> bool:
        is_hot = it["kind"] == "too_slow" and it["function"] == game.names["hot"]
        return is_hot and game.pacing == "over"

    knows_budget = game.source == "times" or (
        game.source != "presents" and game.settings["budget_ns"] != 0
    )
    misses_pace = game.pacing == "over" and knows_budget and not any(map(is_its_pace, findings))
    findings = [it for it in findings if not is_its_pace(it)]
    culprit = None if game.fault in ("starvation", "none") else game.names["planted"]
    innocents = [it["function"] for it in findings if it["function"] not in (None, culprit)]
    if game.fault == "none":
        # The machine may make a frame late by itself, but then no code is to blame.
        is_right = not innocents and all(it["kind"] == "hitch" for it in findings)
        return Result(is_right and not misses_pace, innocents, 0, 0)
    first = findings[0] if findings else None
    is_right = (
        first is not None
        and first["function"] == culprit
        and first["kind"] in KINDS.get(game.fault, ["hitch"])
        and first["cause"] in CAUSES.get(game.fault, ["busy", "blocked"])
    )
    late_ms = first["late_ms"] if first and is_right else 0
    return Result(is_right and not misses_pace, innocents, late_ms, planted_ms)


def describe(game: Engine, result: Result, findings: list[Finding]) -> str:
    shape = f"{game.seed} {game.pacing} {game.threading} {game.source} {game.fault}"
    found = "; ".join(f"{it['late_ms']:.0f} ms {it['kind']} {it['text']}" for it in findings[:3])
    innocents = f", innocent: {', '.join(result.innocents)}" if result.innocents else ""
    verdict = "right" if result.is_right else "WRONG"
    planted = f"{result.planted_ms:.0f} ms in {game.names['planted']}"
    return f"    {shape} ({planted}): {verdict}{innocents}\n        {found}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built engine.cpp")
    parser.add_argument("folder", type=Path, help="for the recordings")
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many engines")
    args = parser.parse_args()
    results = []
    for game in map(engine, range(args.first, args.first + args.count)):
        folder = args.folder / str(game.seed)
        if not folder.exists():
            record(game, folder, args.program.resolve())
        findings = findings_of(game, folder)
        result = judge(game, findings, planted_late_ms(folder))
        results.append(result)
        if not result.is_right or result.innocents or not result.is_matched:
            print(describe(game, result, findings), flush=True)
    right = sum(it.is_right for it in results)
    innocent = sum(bool(it.innocents) for it in results)
    planted = [it for it in results if it.planted_ms > 0]
    matched = sum(it.is_matched for it in planted)
    print(
        f"{len(results)} engines: the first finding is right in {right}, an innocent function is "
        f"named in {innocent}, and late time is within {TOLERANCE:.0%} in {matched} of {len(planted)}"
    )
    is_good = (
        right >= LEAST_RIGHT * len(results)
        and innocent <= MOST_INNOCENT * len(results)
        and matched >= LEAST_RIGHT * len(planted)
    )
    return 0 if is_good else 1


if __name__ == "__main__":
    sys.exit(main())
