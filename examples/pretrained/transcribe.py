#!/usr/bin/env python3
"""Download Whisper, quantise its encoder, and transcribe recordings with the encoder on the accelerator.

The decoder stays in PyTorch. Needs torch, onnx and transformers. For example:

    transcribe.py --calibrate a.wav b.wav --transcribe c.wav
"""

import argparse
import tempfile
import wave
from pathlib import Path

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

import vtakit

RATE_HZ = 16_000


def read_sound(path: Path) -> NDArray[np.float32]:
    with wave.open(str(path)) as file:
        if (file.getframerate(), file.getnchannels(), file.getsampwidth()) != (RATE_HZ, 1, 2):
            raise SystemExit(f"{path}: Whisper takes one channel of 16-bit samples at {RATE_HZ} Hz")
        return (np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768).astype(np.float32)


def export(encoder: torch.nn.Module, spectrogram: NDArray[np.float32]) -> vtakit.Model:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "encoder.onnx"
        torch.onnx.export(encoder, (torch.from_numpy(spectrogram),), path, opset_version=18, dynamo=False)
        return vtakit.Model(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--calibrate", type=Path, nargs="+", required=True, help="WAV files of up to 30 s")
    parser.add_argument("--transcribe", type=Path, nargs="+", required=True, help="the same")
    parser.add_argument("--model", default="openai/whisper-tiny", help="its name on Hugging Face")
    parser.add_argument("--config", default="modern")
    options = parser.parse_args()

    processor = transformers.WhisperProcessor.from_pretrained(options.model)
    whisper = transformers.WhisperForConditionalGeneration.from_pretrained(options.model).eval()
    samples, spectrograms = (
        processor(
            [read_sound(path) for path in paths], sampling_rate=RATE_HZ, return_tensors="np"
        ).input_features
        for paths in (options.calibrate, options.transcribe)
    )
    encoder = export(whisper.model.encoder, samples[:1])
    exact = vtakit.run(encoder, spectrograms, device="cpu")
    result = vtakit.run(vtakit.quantize(encoder, samples), spectrograms, options.config)

    print(result)
    error = np.linalg.norm(result.outputs[0] - exact.outputs[0]) / np.linalg.norm(exact.outputs[0])
    print(f"The encoder's output differs from the float model's by {error:.3f} (relative L2).")
    for name, run in (("float32", exact), ("quantised", result)):
        states = transformers.modeling_outputs.BaseModelOutput(torch.from_numpy(run.outputs[0]))
        for text in processor.batch_decode(
            whisper.generate(encoder_outputs=states), skip_special_tokens=True
        ):
            print(f"{name:>9}:{text}")


if __name__ == "__main__":
    main()
