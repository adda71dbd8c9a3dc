"""Turns a seed into an engine: its pacing, threading, source of frames, fault and innocent code."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from random import Random

PACINGS = ["vsync", "sleep", "spin", "uncapped", "over"]
THREADINGS = ["single", "pipelined", "block", "spin", "help", "lock"]
FAULTS = ["hitch", "freeze", "slowdown", "sleep", "file", "starvation", "none"]
SOURCES = ["begin", "begin-end", "presents", "presents", "times"]
ROLES = ["planted", "hot", "bursty", "job", "draw", "audio", "background", "rival_system"]
SYSTEMS = re.findall(r"X\((\w+), \d+\)", Path(__file__).with_name("systems.h").read_text())
# Any so many seeds in a row hold each combination once.
CROSSING = list(product(PACINGS, THREADINGS, FAULTS))
Random(0).shuffle(CROSSING)
SECONDS = 2.2


@dataclass(frozen=True)
class Engine:
    seed: int
    pacing: str
    threading: str
    source: str
    fault: str
    # The name of the function in each role.
    names: dict[str, str]
    settings: dict[str, str | float]

    def arguments(self) -> list[str]:
        return [f"{name}={value}" for name, value in self.settings.items()]


def plant(fault: str, random: Random, frames: int, period: float, queued: int) -> dict[str, float]:
    """Returns in which frames the fault acts, and for how many ms."""
    if fault == "none":
        return {"first": frames + 1, "last": 0, "every": 1, "ms": 0}
    if fault == "freeze":
        frame = random.randint(frames // 3, 2 * frames // 3)
        return {"first": frame, "last": frame, "every": 1, "ms": random.uniform(700, 1000)}
    if fault == "slowdown":
        first = random.randint(frames // 2, 2 * frames // 3)
        last = min(first + random.randint(30, 45), frames - 3)
        return {"first": first, "last": last, "every": 1, "ms": period * random.uniform(1.2, 2)}
    every = frames // random.randint(4, 8)
    # A fault must outlast the frames that a pipeline has ready, or no frame is late.
    least = 60 if fault == "starvation" else (1.8 + queued) * period
    return {"first": every, "last": frames - 5, "every": every, "ms": least + random.uniform(0, 40)}


def engine(seed: int) -> Engine:
    random = Random(seed)
    pacing, threading, fault = CROSSING[seed % len(CROSSING)]
    if threading == "spin":
        threading = random.choice(["spin", "spin", "yield"])
    source = random.choice(SOURCES)
    fps = random.choice([60, 60, 60, 90]) if pacing in ("vsync", "sleep", "spin") else 60
    period = 1000 / fps
    hot_ms = period * (random.uniform(1.2, 1.5) if pacing == "over" else random.uniform(0.15, 0.4))
    frame_ms = hot_ms + 2.5 if pacing in ("uncapped", "over") else period
    frames = round(SECONDS * 1000 / frame_ms)
    roles = dict(zip(ROLES, random.sample(range(len(SYSTEMS)), len(ROLES)), strict=True))
    has_budget = source == "begin-end" or random.random() < 0.5
    settings: dict[str, str | float] = {
        "seed": seed,
        "pacing": pacing,
        "threading": threading,
        "source": source,
        "fault": fault,
        "fps": fps,
        "frames": frames,
        "budget_ns": round(period * 10**6) if has_budget else 0,
        "hot_ms": hot_ms,
        "draw_ms": random.uniform(0.5, 1.5),
        "burst_ms": period * random.uniform(0.05, 0.2),
        # Half of the planted functions also run a little in every frame.
        "usual_ms": random.choice([0, random.uniform(0.1, 0.8)]),
        "spin_ms": random.choice([2, 4, 1000]),
        "workers": random.randint(1, 3),
        "rivals": random.choice(["own", "foreign"]),
        "rival": 0,
        **roles,
        **plant(fault, random, frames, period, queued=2 if threading == "pipelined" else 0),
    }
    names = {role: SYSTEMS[index] for role, index in roles.items()}
    return Engine(seed, pacing, threading, source, fault, names, settings)
