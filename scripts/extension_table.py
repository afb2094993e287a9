#!/usr/bin/env python3
"""Print what each ISA extension buys in cycles and costs in resources, as a Markdown table.

Usage: extension_table.py MODEL.onnx ...
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

VTAKIT = Path(__file__).resolve().parent.parent / "build/bin/vtakit"
EXTENDED = ["requantize", "pad_value", "depthwise", "lookup", "overwrite"]
MODERN = [*EXTENDED, "wide_store", "interpolate", "packed_weights"]
RESOURCES = ["LUT", "FF", "DSP"]


def vtakit(*arguments: str | Path) -> str:
    return subprocess.run([VTAKIT, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def measure(extensions: list[str], models: list[Path], scratch: Path) -> list[str]:
    config, report = scratch / "config.json", scratch / "report.json"
    config.write_text(json.dumps({"EXTENSIONS": extensions}))
    cells = []
    for model in models:
        vtakit("compile", model, "-o", scratch / "model.vta", "--config", config, "--report", report)
        cells.append(f"{json.loads(report.read_text())['cycles']:,}")
    description = vtakit("config", config)
    return cells + [re.findall(rf"^\s*{name}\s+([\d,]+)", description, re.MULTILINE)[0] for name in RESOURCES]


def main() -> None:
    models = [Path(argument) for argument in sys.argv[1:]]
    if not models:
        sys.exit(__doc__)
    names = [model.resolve().parent.name if model.stem == "model" else model.stem for model in models]
    rows = {
        "none (`classic`)": [],
        **{f"`{name}`": [name] for name in EXTENDED},
        "those five (`extended`)": EXTENDED,
        "all (`modern`)": MODERN,
    }
    print("|", " | ".join(["Extensions", *names, *RESOURCES]), "|")
    print("|---|" + "---:|" * (len(names) + len(RESOURCES)))
    with tempfile.TemporaryDirectory() as scratch:
        for label, extensions in rows.items():
            print("|", " | ".join([label, *measure(extensions, models, Path(scratch))]), "|", flush=True)


if __name__ == "__main__":
    main()
