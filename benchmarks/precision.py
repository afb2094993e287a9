#!/usr/bin/env python3
"""Accuracy and cycles of ImageNet classifiers at each width, beside ONNX Runtime's quantiser.

Prints a row of a Markdown table for each model and quantiser. Calibration never sees the test photos.
"""

import argparse
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization
from PIL import Image

import vtakit

Floats = NDArray[np.float32]
MEAN = np.array([123.675, 116.28, 103.53], np.float32)
STD = np.array([58.395, 57.12, 57.375], np.float32)
WIDTHS: dict[str, Literal["auto", 8, 16]] = {"8": 8, "auto": "auto", "16": 16}
PEER_TYPES = {"peer8": quantization.QuantType.QInt8, "peer16": quantization.QuantType.QInt16}


def read_photos(folder: Path) -> Floats:
    """The photos have the model's size already."""
    pixels = np.stack([np.asarray(Image.open(path).convert("RGB")) for path in sorted(folder.iterdir())])
    return np.ascontiguousarray(((pixels - MEAN) / STD).transpose(0, 3, 1, 2), np.float32)


class Samples(quantization.CalibrationDataReader):
    def __init__(self, name: str, photos: Floats) -> None:
        self.feeds: Iterator[dict[str, Floats]] = ({name: photo[None]} for photo in photos)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self.feeds, None)


def run_peer(model: Path, photos: Floats) -> Floats:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Its fused integer kernels saturate on some processors, which is no fault of its quantiser.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    session = onnxruntime.InferenceSession(model, options)
    name = session.get_inputs()[0].name
    return np.concatenate([session.run(None, {name: photo[None]})[0] for photo in photos])


def run_quantized_by_peer(model: Path, kind: Any, samples: Floats, photos: Floats) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        reader = Samples(vtakit.Model(model).inputs[0].name, samples)
        quantization.quantize_static(model, path, reader, per_channel=True, activation_type=kind)
        return run_peer(path, photos)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds calibrate/, test/ and test_y.npy")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--rows", nargs="+", choices=[*WIDTHS, *PEER_TYPES], default=[*WIDTHS, *PEER_TYPES])
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    samples, photos = read_photos(options.data / "calibrate"), read_photos(options.data / "test")
    labels = np.load(options.data / "test_y.npy")

    for model in options.models:
        exact = run_peer(model, photos)
        print(f"| {model.parent.name} | float | {np.mean(exact.argmax(1) == labels):.1%} | | |", flush=True)
        for row in options.rows:
            if row in WIDTHS:
                result = vtakit.run(vtakit.quantize(model, samples, activations=WIDTHS[row]), photos)
                scores, cycles = result.outputs[0], f"{result.report['cycles']:,}"
            else:
                scores, cycles = run_quantized_by_peer(model, PEER_TYPES[row], samples, photos), ""
            snr_db = 10 * np.log10(np.sum((exact - exact.mean(0)) ** 2) / np.sum((scores - exact) ** 2))
            top1 = np.mean(scores.argmax(1) == labels)
            print(f"| {model.parent.name} | {row} | {top1:.1%} | {snr_db:.1f} | {cycles} |", flush=True)


if __name__ == "__main__":
    main()
