#!/usr/bin/env python3
"""Replays recorded streams on the RTL through other people's bus models: cocotbext-axi, under cocotb."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools import BUILD, pip_program, predicted_cycles, run, write_sources

# Later versions of cocotb need a later Verilator than Debian 12's.
PACKAGES = ["cocotb==1.8.1", "cocotbext-axi==0.1.24", "cocotb-bus==0.2.1"]


def replay(streams: list[Path], folder: Path, simulator: dict[str, str]) -> None:
    """Exits unless each stream gives its recorded bytes.

    `folder` has the streams' vta_isa_pkg.sv, and `simulator` the variables that cocotb's makefile needs.
    """
    cocotb_config = pip_program("cocotb-config", *PACKAGES)
    shutil.copy(Path(__file__).with_name("cocotb_bench.py"), folder)
    makefile = Path(run(cocotb_config, "--makefiles").strip()) / "Makefile.sim"
    # The bus models pause a quarter of the time.
    patience = {str(stream.resolve()): 1000 + 3 * predicted_cycles(stream) for stream in streams}
    settings = {
        "PATH": f"{cocotb_config.parent}:{os.environ['PATH']}",
        "TOPLEVEL": "vta_top",
        "MODULE": "cocotb_bench",
        "STREAMS": json.dumps(patience),
    }
    make = subprocess.run(
        ["make", "-sf", makefile], cwd=folder, env=os.environ | settings | simulator, check=False
    )
    if make.returncode != 0 or "<failure" in (folder / "results.xml").read_text():
        sys.exit("the replay failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path, nargs="+", help="folders with case.json and one config.json")
    streams = parser.parse_args().streams

    folder = BUILD / "rtl-cocotb"
    verilator = {
        "SIM": "verilator",
        "VERILOG_SOURCES": " ".join(write_sources(str(streams[0] / "config.json"), folder)),
        "COMPILE_ARGS": "--assert --unroll-count 1024",
        "BUILD_ARGS": "OPT_FAST=-O0 OPT_GLOBAL=-O0",
    }
    replay(streams, folder, verilator)


if __name__ == "__main__":
    main()
