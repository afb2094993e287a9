#!/usr/bin/env python3
"""Synthesises a config or a board with Yosys, and reports its resources.

For the 7 series it also times every path between registers, and fails if the cells on one take over 4 ns.
For a board it fails unless the config fits the part, and uses 40% of its DSPs or block RAM.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from families import BOARD_FAMILIES, FAMILIES, SERIES_7
from static_timing import slowest_path
from tools import BUILD, ROOT
from yosys import Netlist

SLOWEST_PATH_NS = 4.0
LEAST_USE = 0.4

Json = dict[str, Any]


def board_named(name: str) -> Json | None:
    for path in (ROOT / "boards" / f"{name}.json", Path(name)):
        if path.is_file():
            content: Json = json.loads(re.sub(r"(?m)^\s*//.*", "", path.read_text()))
            return content if "part" in content else None
    return None


def fit_complaints(used: dict[str, float], available: dict[str, float]) -> Iterator[str]:
    for resource, amount in used.items():
        if amount > available[resource]:
            yield f"it needs {amount:g} {resource}, and the part has {available[resource]:g}"
    if all(used[resource] < LEAST_USE * available[resource] for resource in ("dsps", "block_rams")):
        yield f"it uses under {LEAST_USE:.0%} of both the DSPs and the block RAM"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", help="a preset, a board or a JSON file")
    parser.add_argument("--family", choices=FAMILIES, help="by default the board's own, or else xc7")
    arguments = parser.parse_args()

    board = board_named(arguments.config)
    own_family = BOARD_FAMILIES[board["family"]] if board else SERIES_7
    family = FAMILIES.get(arguments.family, own_family)
    folder = BUILD / "synthesis" / f"{Path(arguments.config).stem}-{family.name}"
    netlist = Netlist(arguments.config, family, folder)

    parts = netlist.cells_by_module()
    used = family.resources(sum(parts.values(), Counter()))
    report: Json = {"family": family.name, **used}
    report["by_module"] = {module: family.resources(cells) for module, cells in parts.items()}
    complaints = list(fit_complaints(used, board["resources"])) if board and family is own_family else []
    if family is SERIES_7:
        path = slowest_path(netlist)
        report |= {"slowest_path_ns": path.nanoseconds, "slowest_path": " -> ".join(path.nets)}
        if path.nanoseconds > SLOWEST_PATH_NS:
            complaints.append(f"a path takes {path.nanoseconds} ns, more than {SLOWEST_PATH_NS}")

    print(json.dumps(report, indent=2))
    if complaints:
        sys.exit("\n".join(complaints))


if __name__ == "__main__":
    main()
