"""Has cargo build the module, the command and the drop-in, and puts them in the wheel.

RINGFOLD_BUILT may name a directory that already has them, and RINGFOLD_PLATFORM the wheel's platform tag.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Cargo(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("ringfold is compiled, so it has no editable form; install it without -e")
        built = Path(os.environ.get("RINGFOLD_BUILT") or self.build())
        build_data["pure_python"] = False
        build_data["tag"] = "cp311-abi3-" + os.environ.get("RINGFOLD_PLATFORM", f"linux_{platform.machine()}")
        build_data["force_include"][str(built / "libringfold_python.so")] = "ringfold/_native.abi3.so"
        build_data["shared_scripts"][str(built / "ringfold")] = "ringfold"
        build_data["shared_data"][str(built / "libringfold_mpi.so")] = "lib/libringfold_mpi.so"
        build_data["extra_metadata"][str(built / "THIRD-PARTY-NOTICES")] = "THIRD-PARTY-NOTICES"

    def build(self) -> Path:
        if not shutil.which("cargo"):
            raise SystemExit("cargo is not on the PATH; install Rust with rustup, or install a wheel of ringfold")
        packages = [f"--package=ringfold-{name}" for name in ("cli", "dropin", "python")]
        self.run("cargo", "build", "--locked", "--release", *packages)
        metadata = json.loads(self.run("cargo", "metadata", "--no-deps", "--format-version=1"))
        built = Path(metadata["target_directory"]) / "release"
        (built / "THIRD-PARTY-NOTICES").write_bytes(self.run(sys.executable, "scripts/notices.py"))
        return built

    def run(self, *command: str) -> bytes:
        return subprocess.run(command, cwd=self.root, check=True, stdout=subprocess.PIPE).stdout
