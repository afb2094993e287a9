"""Names from a model cannot steer a terminal, whichever way they come to be printed."""

import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import PROGRAM, normal, small_cnn

# ESC, BEL, a carriage return, DEL, the one-character CSI and a mark that reverses text.
CODES = "\x1b]0;title\x07\r\x7f\x9b2J\u202e"
STEERING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")
RUNNER = Path(PROGRAM).with_name("vtakit-run")


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = small_cnn()
    graph = model.graph
    for item in *graph.input, *graph.output, *graph.initializer, *graph.node:
        item.name += CODES
    for node in graph.node:
        node.input[:] = [name + CODES for name in node.input]
        node.output[:] = [name + CODES for name in node.output]
    onnx.save(model, "m.onnx")
    graph.node[0].op_type += CODES
    onnx.save(model, "unknown.onnx")
    np.save("x.npy", normal(4, 3, 8, 8))
    np.save("wrong.npy", normal(5))


def assert_harmless(*words, status=0):
    done = subprocess.run(words, capture_output=True, check=False)
    text = (done.stdout + done.stderr).decode()
    assert done.returncode == status, text
    assert "title" in text
    assert not STEERING.search(text)


@pytest.mark.parametrize(
    "words",
    [
        ("quantize", "m.onnx", "--calibrate", "x.npy", "-o", "q.onnx"),
        ("compile", "m.onnx", "-o", "m.vta", "--report", "/dev/stdout"),
        ("run", "m.onnx", "-i", "x.npy", "--calibrate", "x.npy"),
        ("inspect", "m.onnx", "--calibrate", "x.npy"),
        ("inspect", "m.onnx", "--graph"),
    ],
)
def test_results(words):
    assert_harmless(PROGRAM, *words)


@pytest.mark.parametrize(
    "words",
    [
        ("inspect", "unknown.onnx"),
        ("run", "m.onnx", "-i", "wrong.npy"),
        ("inspect", "m.onnx", "--shape", "other=1"),
    ],
)
def test_errors(words):
    assert_harmless(PROGRAM, *words, status=1)


def test_the_runner():
    assert_harmless(PROGRAM, "compile", "m.onnx", "-o", "m.vta")
    assert_harmless(RUNNER, "m.vta", "-i", "x.npy")
    assert_harmless(RUNNER, "m.vta", "-i", "wrong.npy", status=1)
