"""Prints the PTX of a CUDA source file. scripts/kernels runs this where NVRTC is installed."""

import ctypes
import sys
from pathlib import Path

import nvidia.cuda_nvrtc  # type: ignore[import-not-found]

OPTIONS = ["--gpu-architecture=compute_70", "--std=c++17", "--device-as-default-execution-space"]

libraries = Path(nvidia.cuda_nvrtc.__path__[0], "lib")
ctypes.CDLL(str(libraries / "libnvrtc-builtins.so.12.0"))
nvrtc = ctypes.CDLL(str(libraries / "libnvrtc.so.12"))


def text(program: ctypes.c_void_p, what: str) -> str:
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
    return buffer.value.decode()


source = Path(sys.argv[1])
options = [option.encode() for option in [*OPTIONS, f"--include-path={source.parent}"]]
program = ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)
failed = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
log = text(program, "ProgramLog")
if failed or log:
    sys.exit(log or f"NVRTC failed with error {failed}")
print(text(program, "PTX").rstrip())
