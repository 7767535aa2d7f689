"""Pass the machine's NVIDIA GPUs into a guest: the device nodes, and the driver's libraries, which must match it."""

import re
import shutil
from pathlib import Path

from hermes_sidecars.programs import attempt, run
from hermesctl.local.guest import Mount

_DRIVER = re.compile(r"^\s*(lib(?:cuda|nvidia-(?:ml|ptxjitcompiler|nvvm|gpucomp))\.so\S*) \(libc6,.*=> (.+)$", re.M)


def mounts() -> list[Mount]:
    if shutil.which("nvidia-modprobe"):
        attempt(
            "nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0"
        )  # CUDA makes these on first use.
    devices = sorted(path for path in Path("/dev").glob("nvidia*") if path.is_char_device())
    return mounts_of(
        devices, run("ldconfig", "--print-cache"), Path(shutil.which("nvidia-smi") or "/usr/bin/nvidia-smi")
    )


def mounts_of(devices: list[Path], ldconfig: str, nvidia_smi: Path) -> list[Mount]:
    # /usr/lib is searched without a cache, on any architecture.
    libraries = [Mount(Path(path).resolve(), Path("/usr/lib", name)) for name, path in _DRIVER.findall(ldconfig)]
    nodes = [Mount(device, device, writable=True) for device in devices]
    return [*nodes, *libraries, Mount(nvidia_smi.resolve(), Path("/usr/bin/nvidia-smi"))]
