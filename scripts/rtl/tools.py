"""What the RTL scripts share: where things are, and how to run them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
VTAKIT = BUILD / "bin" / "vtakit"
RTL_TEST = BUILD / "bin" / "rtl_test"
TEST_CONFIGS = ROOT / "tests" / "simulator" / "rtl" / "configs"


def run(*words: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Returns the command's output, or shows it and exits if the command fails."""
    result = attempt(*words, cwd=cwd, env=env)
    if result.returncode != 0:
        sys.exit(f"{result.stdout[-4000:]}\n{words[0]} failed with status {result.returncode}")
    return result.stdout


def attempt(
    *words: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        words,
        cwd=cwd,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def write_sources(config: str, folder: Path) -> list[str]:
    """Writes a config's SystemVerilog into an emptied folder, and returns the files' names in order."""
    shutil.rmtree(folder, ignore_errors=True)
    run(VTAKIT, "config", config, "--rtl", folder)
    return (folder / "sources.f").read_text().split()


def predicted_cycles(stream: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        run(VTAKIT, "replay", stream, "--report", report)
        return int(json.loads(report.read_text())["cycles"])


def conda_program(name: str, package: str) -> Path:
    """A program from conda-forge, installed under build/ on first use."""
    prefix = BUILD / "tools" / name
    program = prefix / "bin" / name
    if not program.exists():
        if not shutil.which("micromamba"):
            sys.exit(f"this needs {package} from conda-forge; put micromamba on PATH to have it installed")
        run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "-c", "conda-forge", package)
    return program


def pip_program(name: str, *packages: str) -> Path:
    """A program from PyPI, installed under build/ on first use."""
    venv = BUILD / "tools" / name
    program = venv / "bin" / name
    if not program.exists():
        run(sys.executable, "-m", "venv", venv)
        run(venv / "bin" / "pip", "install", "--quiet", *packages)
    return program
