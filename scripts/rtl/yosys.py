"""Maps a config's RTL to a family's cells with Yosys.

Most of the design is copies of two modules. Each is mapped once, alone, and the rest with black boxes in
their place. Results are kept by a hash of the elaborated module, so configs share what they have in common.
"""

import hashlib
import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from families import Family
from tools import BUILD, conda_program, run, write_sources

TOP = "vta_top"
REPEATED_MODULES = ["vta_dot_pair", "vta_alu_lane"]
MAPPED = BUILD / "synthesis" / "mapped"

# No block RAM has initial contents, yet slicing them would take a quarter of the time. Yosys looks for the
# header with those macros in the working folder first.
BLOCK_RAM_HEADER = "brams_defs.vh"
INITIAL_CONTENTS = ["INIT_18", "INITP_18", "INIT_36", "INIT_36_U", "INITP_36"]


def program() -> Path:
    return conda_program("yosys", "yosys=0.69")


def xilinx_file(name: str) -> Path:
    return program().resolve().parents[1] / "share" / "yosys" / "xilinx" / name


def yosys(folder: Path, log: str, *commands: str) -> None:
    run(program(), "-q", "-d", "-l", f"{log}.log", "-p", "; ".join(commands), cwd=folder)


def read_rtl(top: str, black_boxes: Iterable[str] = ()) -> str:
    """The command that elaborates the sources in the working folder."""
    boxes = "".join(f" --blackboxed-module {box}" for box in black_boxes)
    return f"read_slang -j 1 --unroll-limit 1000000 --top {top}{boxes} -f sources.f"


class Netlist:
    """Works in `folder`, which it empties."""

    def __init__(self, config: str, family: Family, folder: Path) -> None:
        self.family = family
        self.folder = folder
        write_sources(config, folder)
        (folder / BLOCK_RAM_HEADER).write_text(
            f'`include "{xilinx_file(BLOCK_RAM_HEADER)}"\n'
            + "".join(f"`define PARAMS_{name}\n" for name in INITIAL_CONTENTS)
        )
        self._cells = {module: self._map(module) for module in [*REPEATED_MODULES, TOP]}

    def _map(self, module: str) -> Counter[str]:
        yosys(
            self.folder,
            f"{module}.read",
            read_rtl(module, REPEATED_MODULES if module == TOP else []),
            # Every later pass would visit each copy of each function's variables.
            "opt_clean -purge",
            f"write_rtlil {module}.rtl.il",
        )
        commands = [
            f"read_rtlil {module}.rtl.il",
            *self.family.library,
            "scratchpad -set abc9.verify 0",
            f"{self.family.synthesis} -top {module}",
            f"select {module}",
            f"write_rtlil -selected {module}.il",
            f"tee -q -o {module}.json stat -json",
        ]
        # A black box comes with its local parameters and loop variables, which nothing could set.
        source = self.folder / f"{module}.rtl.il"
        elaborated = re.sub(
            r"(?m)^( *(?:cell|module) \\vta_.*\n)(?: *parameter .*\n)+", r"\1", source.read_text()
        )
        source.write_text(elaborated)
        kept = MAPPED / hashlib.sha256("\n".join([elaborated, *commands]).encode()).hexdigest()[:16]
        if not kept.with_suffix(".json").exists():
            yosys(self.folder, module, *commands)
            MAPPED.mkdir(exist_ok=True)
            for suffix in (".il", ".json"):
                (self.folder / module).with_suffix(suffix).replace(kept.with_suffix(suffix))
        shutil.copy(kept.with_suffix(".il"), self.folder / f"{module}.il")
        statistics = json.loads(kept.with_suffix(".json").read_text())["modules"][f"\\{module}"]
        return Counter(statistics["num_cells_by_type"])

    def cells_by_module(self) -> dict[str, Counter[str]]:
        """Each repeated module's, times its copies, and the top's own."""
        top = self._cells[TOP].copy()
        del top["$scopeinfo"]
        copies = {module: top.pop(module) for module in REPEATED_MODULES}
        return {TOP: top} | {
            module: Counter({cell: count * times for cell, count in self._cells[module].items()})
            for module, times in copies.items()
        }

    def link(self, *commands: str, library: str = "+/xilinx/cells_sim.v") -> None:
        """Puts the modules together, and runs the commands on the whole."""
        yosys(
            self.folder,
            "link",
            f"read_verilog -lib -nowb {library}",
            *(f"read_rtlil {module}.il" for module in self._cells),
            f"hierarchy -check -top {TOP} -purge_lib",
            *commands,
        )
