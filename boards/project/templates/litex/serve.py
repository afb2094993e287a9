"""Usage: serve.py BUILD SERIAL PORT

Brings up the board's DRAM, and runs LiteX's bridge to it.
The bridge has no authentication, so it listens on loopback.
"""

import sys
import traceback
from pathlib import Path

from dram import bring_up
from litex.tools.litex_server import RemoteServer
from litex.tools.remote import comm_uart
from system import SETTINGS

ANSWER_SECONDS = 20


class CommUART(comm_uart.CommUART):
    """LiteX's would wait for ever for a board that is off. The server tells its links apart by this name."""

    def _read(self, length: int) -> bytes:
        answer: bytes = self.port.read(length)
        if len(answer) < length:
            raise TimeoutError(
                f"nothing answers on {self.port.name}; load vta.bit, and check the serial port"
            )
        return answer


class Bridge(RemoteServer):
    def __init__(self, build: Path, serial: str, port: int) -> None:
        bus = CommUART(serial, SETTINGS.baud, csr_csv=build / "csr.csv")
        bus.port.timeout = ANSWER_SECONDS
        bus.port.exclusive = True
        bring_up(bus, build)
        super().__init__(bus, "127.0.0.1", port)
        self.open()
        self.device = f"litex:{self.socket.getsockname()[1]}"

    def serve(self) -> None:
        """One client at a time. LiteX's own loop ends, and keeps its lock, when one leaves in mid-answer."""
        while True:
            try:
                self._serve_thread()
            except Exception as error:
                traceback.print_exception(error, limit=0)
                self.lock = False


if __name__ == "__main__":
    try:
        bridge = Bridge(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
        print(f"The board is ready: give vtakit --device {bridge.device}. Ctrl-C ends this.", flush=True)
        bridge.serve()
    except OSError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
