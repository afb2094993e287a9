#!/usr/bin/env python3
"""Print what each ISA extension saves and costs, as a Markdown table, best first.

Each row takes one extension out of `modern`, with those that the compiler uses only beside it. Work that then
falls to the host counts too, so a saving is in estimated time, given in the accelerator's cycles.

Usage: extension_table.py MODEL.onnx ...
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

VTAKIT = Path(__file__).resolve().parent.parent / "build/bin/vtakit"
DEPENDENTS = {
    "requantize": ["fused_requantize", "fused_residual"],
    "fused_requantize": ["fused_residual"],
    "depthwise": ["sliding_window"],
    "pad_value": ["sliding_window"],
}


@dataclass
class Design:
    cycles: list[int]  # for each model
    luts: int


def report_of(scratch: Path, *arguments: str | Path) -> Any:
    report = scratch / "report.json"
    subprocess.run([VTAKIT, *arguments, "--report", report], stdout=subprocess.DEVNULL, check=True)
    return json.loads(report.read_text())


def measure(extensions: list[str], models: list[Path], scratch: Path) -> Design:
    config = scratch / "config.json"
    config.write_text(json.dumps({"BASE": "modern", "EXTENSIONS": extensions}))
    cycles = []
    for model in models:
        report = report_of(scratch, "compile", model, "-o", scratch / "model.vta", "--config", config)
        cycles.append(round(report["milliseconds"]["total"] * report["config"]["CLOCK_MHZ"] * 1000))
    return Design(cycles, round(report_of(scratch, "config", config)["resources"]["luts"]))


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def main() -> None:
    models = [Path(argument) for argument in sys.argv[1:]]
    if not models:
        sys.exit(__doc__)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        extensions = report_of(scratch, "config", "modern")["config"]["EXTENSIONS"]
        modern = measure(extensions, models, scratch)
        for name in extensions:
            removed = [name, *DEPENDENTS.get(name, [])]
            without = measure([other for other in extensions if other not in removed], models, scratch)
            saved = [slow - fast for slow, fast in zip(without.cycles, modern.cycles, strict=True)]
            luts = modern.luts - without.luts
            rows.append((sum(saved) / max(luts, 1), name, saved, luts))

    names = [model.resolve().parent.name if model.stem == "model" else model.stem for model in models]
    print_row("Extension", *names, "LUT", "Saved for each LUT")
    print("|---|" + "---:|" * (len(names) + 2))
    for worth, name, saved, luts in sorted(rows, reverse=True):
        print_row(f"`{name}`", *(f"{cycles:,}" for cycles in saved), f"{luts:,}", f"{worth:,.0f}")


if __name__ == "__main__":
    main()
