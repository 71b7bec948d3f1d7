"""Runs each contestant in a process of its own, in turns, and holds it to the expected result."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).parents[1]


class Failed(Exception):
    """A contestant crashed or gave a wrong result, so its time means nothing."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu: float
    peak: float
    """Bytes resident at the most, in the whole process."""
    output: str = ""

    @property
    def said(self) -> dict[str, Any]:
        return json.loads(self.output.splitlines()[-1])

    @property
    def result(self) -> Any:
        return self.said["result"]

    @property
    def work(self) -> "Run":
        """Only the part that the process timed itself, which leaves out its imports."""
        return replace(self, seconds=self.said["seconds"], cpu=self.said["cpu"])

    def less(self, idle: "Run") -> "Run":
        return replace(self, seconds=self.seconds - idle.seconds, cpu=self.cpu - idle.cpu)


def run(*command: object, env: Mapping[str, str] | None = None) -> Run:
    # Without its bytecode, a contestant would be timed compiling its source.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(env or {})}
    with tempfile.NamedTemporaryFile("r") as report, tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        launch = [sys.executable, "-IS", ROOT / "benchmarks/launcher.py", report.name, *map(str, command)]
        done = subprocess.run(launch, cwd=ROOT, env=env, stdout=output, stderr=subprocess.PIPE)
        output.seek(0)
        if done.returncode:
            said = output.read()[-3000:] + done.stderr.decode(errors="replace")[-3000:]
            raise Failed(f"{' '.join(map(str, command))} failed:\n{said}")
        return Run(*map(float, report.read().split()), output.read())


def agree(who: str, found: object, expected: object) -> None:
    if found != expected:
        raise Failed(f"{who} gave {str(found)[:500]}, but the right result is {str(expected)[:500]}.")


def race(repeat: int, contestants: Mapping[str, Callable[[], Run]]) -> dict[str, Run]:
    """Medians. Taking turns spreads a busy moment of the machine over all contestants."""
    rounds = [{name: contestant() for name, contestant in contestants.items()} for _ in range(repeat)]
    return {
        name: Run(*(median(getattr(each[name], part) for each in rounds) for part in ("seconds", "cpu", "peak")))
        for name in contestants
    }
