"""Usage: simulate.py BUILD VTAKIT [ARGUMENT OF `vtakit run` ...]

Serves the simulated system as serve.py does a board. Then runs the self-test on it, and any module.
"""

import io
import os
import subprocess
import sys
import threading
import tty
from pathlib import Path

from serve import Bridge


def main(build: Path, vtakit: str, run_arguments: list[str]) -> int:
    board_end, host_end = os.openpty()
    tty.setraw(host_end)
    with subprocess.Popen([build / "verilated/Vsystem"], stdin=board_end, stdout=board_end) as simulator:
        try:
            os.close(board_end)
            sys.stdout = io.StringIO()  # The server would announce each client amid vtakit's output.
            bridge = Bridge(build, os.ttyname(host_end), port=0)
            threading.Thread(target=bridge.serve, daemon=True).start()
            target = ["--device", bridge.device, "--config", "config.json"]
            status = subprocess.call([vtakit, "board", "selftest", *target])
            if status == 0 and run_arguments:
                status = subprocess.call([vtakit, "run", *run_arguments, *target])
            return status
        finally:
            simulator.kill()


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
    except OSError as error:
        sys.exit(str(error))
