#!/usr/bin/env python3
"""Cycles of the four MLPerf Tiny models, from their .tflite files, beside Vela's estimates for an Ethos-U55.

Prints a Markdown table. It needs `pip install ethos-u-vela`, and a checkout of GitHub's mlcommons/tiny.
"""

import argparse
import csv
import subprocess
import tempfile
from pathlib import Path

import vtakit

MODELS = {
    "Keyword spotting": "kws_ref_model.tflite",
    "Visual wake words": "vww_96_int8.tflite",
    "Image classification": "pretrainedResnet_quant.tflite",
    "Anomaly detection": "ad01_int8.tflite",
}
PRESETS = ["classic", "extended", "modern"]
MEMORY_MODES = {"Ethos-U55, all in SRAM": "Sram_Only", "Ethos-U55, weights in flash": "Shared_Sram"}
VELA_FLAGS = [
    "--accelerator-config=ethos-u55-256",
    "--config=Arm/vela.ini",
    "--system-config=Ethos_U55_High_End_Embedded",
    "--optimise=Performance",
]


def vela_cycles(vela: str, model: Path, memory_mode: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        words = [vela, str(model), *VELA_FLAGS, f"--memory-mode={memory_mode}", f"--output-dir={folder}"]
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
        [summary] = Path(folder).glob("*.csv")
        [row] = csv.DictReader(summary.read_text().splitlines())
        return round(float(row["cycles_total"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the models, at any depth")
    parser.add_argument("--vela", default="vela", help="Arm's program")
    options = parser.parse_args()

    print("| Model | Multiply-adds |", " | ".join([*(f"`{name}`" for name in PRESETS), *MEMORY_MODES]), "|")
    print("|---|" + "---:|" * (1 + len(PRESETS) + len(MEMORY_MODES)))
    for title, file in MODELS.items():
        model = next(options.folder.rglob(file), None)
        if model is None:
            parser.error(f"there is no {file} in {options.folder}")
        reports = [vtakit.compile(model, config=preset).report for preset in PRESETS]
        figures = [reports[0]["macs"]["total"], *(report["cycles"] for report in reports)]
        figures += [vela_cycles(options.vela, model, mode) for mode in MEMORY_MODES.values()]
        print(f"| {title} |", " | ".join(f"{figure:,}" for figure in figures), "|")


if __name__ == "__main__":
    main()
