"""The slowest path of a 7-series netlist, by Yosys's `sta`: the cells' delays, without any wire."""

import re
import sys
from dataclasses import dataclass

from yosys import Netlist, xilinx_file


@dataclass(frozen=True)
class SlowestPath:
    nanoseconds: float
    nets: list[str]  # those that kept their names, in the path's order


def slowest_path(netlist: Netlist) -> SlowestPath:
    # Yosys 0.69 tests a block RAM's DO_REG in such a way that one without an output register gets no delay at
    # all, and every path that starts there is missed.
    cells = re.sub(r"\(&(DO[AB]_REG)\)", r"(\1 == 0)", xilinx_file("cells_sim.v").read_text())
    (netlist.folder / "timed_cells.v").write_text(cells)
    netlist.link("flatten", "tee -q -o sta.txt sta", library="-specify timed_cells.v")

    report = (netlist.folder / "sta.txt").read_text()
    if untimed := re.findall(r"Module '(\S+)' has no timing arcs", report):
        sys.exit(f"Yosys has no delays for these cells, so their paths would be missed: {untimed}")
    picoseconds = re.findall(r"Latest arrival time in '\S+' is (\d+)", report)[0]
    nets = re.findall(r"(?m)^ +\\(\S+)", report)
    return SlowestPath(int(picoseconds) / 1000, list(dict.fromkeys(reversed(nets))))
