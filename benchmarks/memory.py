"""Watch a process's descendants until standard input closes, then print their peak memory in MB."""

import contextlib
import os
import select
import sys

import psutil

INTERVAL_S = 0.05


def descendants_mb(parent: psutil.Process) -> float:
    """Return the resident memory of every descendant but this one."""
    total = 0
    for child in parent.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            total += 0 if child.pid == os.getpid() else child.memory_info().rss
    return total / 2**20


if __name__ == "__main__":
    watched, peak = psutil.Process(int(sys.argv[1])), 0.0
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], INTERVAL_S)[0]:
        peak = max(peak, descendants_mb(watched))
    print(peak)
