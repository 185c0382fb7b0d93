"""A command's time and peak memory, from process start to exit."""

import statistics
import subprocess
import sys
from pathlib import Path

# A process that is started straight from this large one would report this one's peak memory as its own.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""
PROGRAM = Path(sys.executable).with_name("ms-kidney")


def measured(*words: object, repeats: int = 3) -> tuple[float, float]:
    """The median of seconds, and of peak megabytes."""
    runs = [subprocess.check_output([sys.executable, "-c", METER, *map(str, words)]).split() for _ in range(repeats)]
    seconds, megabytes = (statistics.median(map(float, column)) for column in zip(*runs, strict=True))
    return seconds, megabytes
