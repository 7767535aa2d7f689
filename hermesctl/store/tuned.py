"""llama.cpp, compiled for this machine's processor, and for its GPU where no package fits."""

import os
import shutil
from pathlib import Path

from fieldkit_mcp import hardware
from hermes_sidecars.errors import Problem
from hermes_sidecars.programs import run
from hermesctl.local import machine

PROGRAMS = "llama-server", "llama-bench", "llama-quantize", "llama-perplexity"
OFF = "BUILD_SHARED_LIBS GGML_OPENMP GGML_CCACHE LLAMA_OPENSSL LLAMA_BUILD_TESTS LLAMA_BUILD_EXAMPLES LLAMA_BUILD_UI"
OFF += " LLAMA_USE_PREBUILT_UI"


def compile_into(draft: Path, source: Path) -> None:
    machine.install({"cmake": "cmake", "g++": "g++", "make": "make"})
    # Linked statically, since it runs in a guest that has other libraries than this machine.
    options = ["-DCMAKE_EXE_LINKER_FLAGS=-static"]
    if capabilities := hardware.detect().compute_capabilities:
        nvcc = shutil.which("nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
        if not nvcc:
            raise Problem("building llama.cpp for this GPU needs nvcc. Install NVIDIA's CUDA toolkit.")
        architectures = ";".join(capability.replace(".", "") for capability in capabilities)
        options = ["-DGGML_CUDA=ON", "-DGGML_STATIC=ON", f"-DCMAKE_CUDA_COMPILER={nvcc}"]
        options += [f"-DCMAKE_CUDA_ARCHITECTURES={architectures}", "-DCMAKE_EXE_LINKER_FLAGS=-static-libstdc++"]
    options += ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", *(f"-D{name}=OFF" for name in OFF.split())]
    build = draft / "build"
    run("cmake", "-S", source, "-B", build, *options)
    run("cmake", "--build", build, f"--parallel={os.cpu_count()}", "--target", *PROGRAMS)
    (draft / "bin").mkdir()
    for program in PROGRAMS:
        (build / "bin" / program).rename(draft / "bin" / program)
    shutil.rmtree(build)
