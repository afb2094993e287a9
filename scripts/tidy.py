#!/usr/bin/env python3
"""Run clang-tidy on what the build compiles, or on the given folders of it.

A file is skipped while it, all that it includes and the settings are as they were when it last passed.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
SETTINGS = ROOT / ".clang-tidy"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "vtakit" / "tidy"


@functools.cache
def digest(path: str) -> bytes:
    return hashlib.sha256((BUILD / path).read_bytes()).digest()


def stamps() -> dict[Path, Path]:
    """For each source, a name made from every file that it read when Ninja last compiled it."""
    log = subprocess.run(["ninja", "-C", BUILD, "-t", "deps"], capture_output=True, text=True, check=True)
    names = {}
    for record in log.stdout.split("\n\n"):
        inputs = [line.strip() for line in record.splitlines()[1:]]
        if inputs and all((BUILD / path).exists() for path in inputs):
            key = hashlib.sha256(b"".join(map(digest, [str(SETTINGS), *inputs])))
            names[(BUILD / inputs[0]).resolve()] = PASSED / key.hexdigest()
    return names


def check(source: Path, flags: list[str], stamp: Path | None) -> bool:
    command = ["clang-tidy-22", "--quiet", f"--config-file={SETTINGS}", str(source), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    elif stamp:
        stamp.touch()
    return result.returncode == 0


def origin_of(source: Path) -> Path:
    """A unity file, which includes a folder's sources, stands for that folder."""
    return ROOT / source.relative_to(BUILD) if source.is_relative_to(BUILD) else source


def main() -> int:
    wanted = [Path(argument).resolve() for argument in sys.argv[1:]] or [ROOT]
    stamp_of = stamps()
    jobs = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        stamp = stamp_of.get(source)
        if any(map(origin_of(source).is_relative_to, wanted)) and not (stamp and stamp.exists()):
            words = shlex.split(entry["command"])
            jobs.append((source, words[1 : words.index("-o")], stamp))

    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = all(list(pool.map(lambda job: check(*job), jobs)))
    print(f"clang-tidy: {len(jobs)} files checked, {'clean' if clean else 'see above'}")
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
