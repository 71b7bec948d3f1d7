"""Runs a command, and writes its seconds, CPU seconds and peak bytes to a file.

A process inherits its parent's peak memory, so the parent of a contestant has to be as small as this one.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
seconds = time.perf_counter() - start
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
os.write(os.open(report, os.O_WRONLY), f"{seconds} {usage.ru_utime + usage.ru_stime} {peak}".encode())
sys.exit(os.waitstatus_to_exitcode(status))
