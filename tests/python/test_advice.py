"""Doing what a message advises works."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import accelerated_share, command, normal, onnx_runtime, parse_model, relative_error
from onnxruntime.quantization import QuantType, quantize_dynamic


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


def dynamic_model(path):
    """An embedding, a convolution and two matrix products, through ONNX Runtime's dynamic quantiser."""
    text = """(int64[N, 8] ids) => (float[N, 16, 16] y) {
        rows = Gather(table, ids)  channels = Transpose<perm = [0, 2, 1]>(rows)
        mixed = Conv<pads = [1, 1]>(channels, filters, bias)  h = MatMul(mixed, w)  y = MatMul(h, rows)
    }"""
    weights = {
        "table": normal(50, 16),
        "filters": normal(16, 16, 3) / 7,
        "bias": normal(16),
        "w": normal(8, 8),
    }
    options = {"MatMulConstBOnly": False}
    quantize_dynamic(parse_model(text, **weights), path, weight_type=QuantType.QUInt8, extra_options=options)
    return np.random.default_rng(0).integers(0, 50, (96, 8))


def blockwise_model(path):
    text = """(float[N, 32] x) => (float[N, 16] y) {
        real = DequantizeLinear<axis = 0, block_size = 8>(w, scales)  y = MatMul(x, real)
    }"""
    weights = {"w": (normal(32, 16) * 30).astype(np.int8), "scales": 0.01 + np.abs(normal(4, 16)) / 100}
    model = parse_model(text, 21, **weights)
    onnx.save(model, path)
    return normal(96, 32)


@pytest.mark.parametrize(("write", "cause"), [(dynamic_model, "dynamically"), (blockwise_model, "weights")])
def test_the_command_that_run_prints_gives_a_static_model(write, cause):
    samples = write("it's mine.onnx")
    np.save("some samples.npy", samples[:64])
    np.save("x.npy", samples[64:])
    Path("it's mine.int8.onnx").write_text("taken")
    text = command("run", "it's mine.onnx", "-i", "some samples.npy")
    assert cause in text
    program, *words = shlex.split(text.splitlines()[-1])
    assert program == "vtakit"
    assert "calibrated on 64 samples" in command(*words)
    assert Path("it's mine.int8.onnx").read_text() == "taken"
    onnx.checker.check_model(words[-1], full_check=True)
    assert "vtakit quantize" not in command(
        "run", words[-1], "-i", "x.npy", "-o", "out", "--report", "r.json"
    )
    assert accelerated_share(json.loads(Path("r.json").read_text())) == 1
    assert relative_error(np.load("out/output_0.npy"), onnx_runtime("it's mine.onnx", samples[64:])[0]) < 0.05


def test_external_data_is_found_where_the_message_says_to_put_it():
    Path("model/parts").mkdir(parents=True)
    onnx.save(product(), "model/m.onnx", save_as_external_data=True, location="parts/w", size_threshold=0)
    Path("model/parts/w").rename("elsewhere")
    place = Path(command("inspect", "model/m.onnx", status=1).split("put the file at ")[1].strip())
    place.symlink_to(Path("elsewhere").absolute())
    assert "cp -rL" in command("inspect", "model/m.onnx", status=1)
    subprocess.run(["cp", "-rL", "model", "copy"], check=True)
    assert "MatMul" in command("inspect", "copy/m.onnx")
