"""How a contestant's process reports its result, and the time of its work without its imports."""

import cProfile
import json
import os
import time
from collections.abc import Callable
from pathlib import Path


def _cpu() -> float:
    """Children count, since a workbook is read in one."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def report(name: str, work: Callable[[], object]) -> None:
    folder, profile = os.environ.get("CARDSYNC_BENCH_PROFILES"), cProfile.Profile()
    start, cpu = time.perf_counter(), _cpu()
    result = profile.runcall(work) if folder else work()
    print(json.dumps({"seconds": time.perf_counter() - start, "cpu": _cpu() - cpu, "result": result}))
    if folder:
        profile.dump_stats(Path(folder, f"{name}-{time.time_ns()}.prof"))
