"""What the figures were measured on."""

import os
import platform
import subprocess
from pathlib import Path

CORES = len(os.sched_getaffinity(0))


def machine() -> dict[str, str]:
    cpu = next(
        line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith(("model name", "CPU"))
    )
    return {
        "processor": f"{CORES} cores of {cpu.partition(':')[2].strip()}",
        "memory": f"{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') / (1 << 30):.0f} GiB",
        "system": f"Linux {platform.release().split('-')[0]}",
        "server": subprocess.check_output(["kube-apiserver", "--version"], text=True).strip(),
    }
