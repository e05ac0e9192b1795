#!/usr/bin/env python3
"""Prints the licences of the crates that ringfold's binaries are built from. Run it in a checkout."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

NOTICE = re.compile("LICEN[CS]E|COPYING|COPYRIGHT|NOTICE|UNLICENSE", re.IGNORECASE)


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    tree = cargo("tree", "--workspace", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    host = subprocess.check_output(["rustc", "--print=host-tuple"], text=True).strip()
    packages = json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={host}"))["packages"]
    lines = ["ringfold's binaries hold Rust's standard library (MIT OR Apache-2.0), and code from these crates:\n"]
    holders: dict[str, list[str]] = defaultdict(list)
    for package in packages:
        name, version = package["name"], package["version"]
        if package["source"] and (name, f"v{version}") in linked:
            lines.append(f"{name} {version}: {package['license']}; {package['repository']}")
            for file in sorted(Path(package["manifest_path"]).parent.iterdir()):
                if file.is_file() and NOTICE.match(file.name):
                    holders[file.read_text("utf-8").strip()].append(name)
    lines += [f"\n==== {', '.join(names)}\n\n{text}" for text, names in holders.items()]
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    main()
