"""Doing what a message advises works."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import accelerated_share, command, normal, parse_model, relative_error


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def product(kind="float", dtype=np.float32):
    text = f"({kind}[1, 32] x) => ({kind}[1, 16] y) {{ h = MatMul(x, w)  y = Relu(h) }}"
    return parse_model(text, w=(normal(32, 16) / 6).astype(dtype))


@pytest.mark.parametrize(("kind", "dtype"), [("float", np.float32), ("float16", np.float16)])
def test_a_model_that_is_sent_to_the_quantiser_reaches_the_accelerator(kind, dtype):
    onnx.save(product(kind, dtype), "m.onnx")
    np.save("samples.npy", normal(64, 32).astype(dtype))
    np.save("x.npy", normal(8, 32, seed=1).astype(dtype))
    assert "to `vtakit quantize`" in command("run", "m.onnx", "-i", "x.npy", "-o", "float")
    command("quantize", "m.onnx", "--calibrate", "samples.npy", "-o", "q.onnx")
    onnx.checker.check_model("q.onnx", full_check=True)
    command("run", "q.onnx", "-i", "x.npy", "-o", "int8", "--report", "report.json")
    assert accelerated_share(json.loads(Path("report.json").read_text())) == 1
    result, expected = np.load("int8/output_0.npy"), np.load("float/output_0.npy")
    assert result.dtype == dtype
    assert relative_error(result.astype(np.float32), expected.astype(np.float32)) < 0.05


@pytest.mark.parametrize(
    "model", [product("double", np.float64), parse_model("(float[4] x) => (float[4] y) { y = Tanh(x) }")]
)
def test_a_model_that_the_quantiser_would_refuse_is_not_sent_there(model):
    onnx.save(model, "m.onnx")
    text = command("compile", "m.onnx", "-o", "m.vta")
    assert "Nor has it a layer for" in text
    assert "--calibrate" not in text


def test_a_dynamically_quantised_model_is_sent_back_to_its_original():
    text = """(float[1, 32] x) => (float[1, 16] y) {
        q, scale, zero = DynamicQuantizeLinear(x)  sums = MatMulInteger(q, w, zero)
        real = Cast<to = 1>(sums)  y = Mul(real, scale)
    }"""
    onnx.save(parse_model(text, w=np.ones((32, 16), np.int8)), "m.onnx")
    assert "the float model that it was made from" in command("compile", "m.onnx", "-o", "m.vta")
    Path("space.json").write_text("{}")
    assert "vtakit quantize" not in command("explore", "m.onnx", "--space", "space.json", "-o", "sweep")


def test_external_data_is_found_where_the_message_says_to_put_it():
    Path("model/parts").mkdir(parents=True)
    onnx.save(product(), "model/m.onnx", save_as_external_data=True, location="parts/w", size_threshold=0)
    Path("model/parts/w").rename("elsewhere")
    place = Path(command("inspect", "model/m.onnx", status=1).split("put the file at ")[1].strip())
    place.symlink_to(Path("elsewhere").absolute())
    assert "cp -rL" in command("inspect", "model/m.onnx", status=1)
    subprocess.run(["cp", "-rL", "model", "copy"], check=True)
    assert "MatMul" in command("inspect", "copy/m.onnx")
