"""What a host has to run models with."""

import hashlib
import platform
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

QUERY = "--query-gpu=name,memory.total,memory.free,compute_cap", "--format=csv,noheader,nounits"


@dataclass(frozen=True)
class Hardware:
    architecture: str
    processor: str
    """A digest of its instruction sets."""
    memory: int
    """Bytes that models can use: the GPUs', or else the system's."""
    free_memory: int
    gpus: list[str]
    compute_capabilities: list[str]
    unified: bool
    """The GPU shares the system's memory, as on a DGX Spark."""
    system_memory: int


def detect() -> Hardware:
    smi = ""
    with suppress(OSError, subprocess.SubprocessError):
        smi = subprocess.run(
            ["nvidia-smi", *QUERY], input="", capture_output=True, text=True, timeout=30, check=True
        ).stdout
    cpuinfo, meminfo = (Path("/proc", name).read_text() for name in ("cpuinfo", "meminfo"))
    return parse(platform.machine(), cpuinfo, meminfo, smi)


def parse(architecture: str, cpuinfo: str, meminfo: str, nvidia_smi: str) -> Hardware:
    system = {line.split(":")[0]: int(line.split()[1]) << 10 for line in meminfo.splitlines()}
    gpus = [[field.strip() for field in line.rsplit(",", 3)] for line in nvidia_smi.splitlines() if line.strip()]
    # NVML answers [N/A] for the memory of a GPU that has none of its own.
    unified = any(not total.isdigit() for _, total, _, _ in gpus)
    if gpus and not unified:
        total, free = (sum(int(gpu[column]) << 20 for gpu in gpus) for column in (1, 2))
    else:
        total, free = system["MemTotal"], system["MemAvailable"]
    vector = sorted(set(re.findall(r"\b(?:avx|amx|sse|ssse|fma|f16c|bmi|asimd|sve|sme|i8mm|bf16)\w*", cpuinfo)))
    processor = hashlib.sha256(" ".join(vector).encode()).hexdigest()[:12]
    names, capabilities = [gpu[0] for gpu in gpus], sorted({gpu[3] for gpu in gpus})
    return Hardware(architecture, processor, total, free, names, capabilities, unified, system["MemTotal"])
