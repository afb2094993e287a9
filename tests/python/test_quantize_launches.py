"""The quantiser quantises what the accelerator can run between two products, and nothing else."""

import json

import numpy as np
import onnx
import pytest
from helpers import command, normal, onnx_runtime, parse_model, relative_error

CONSTANTS = {
    "pixels": np.array([2, 3]),
    "channels": np.array([1]),
    "border": np.array([0, 0, 1, 2, 0, 0, 2, 1]),
    "twice": np.float32([1, 1, 2, 2]),
    "half": np.float32(0.5),
}


def run_between_products(node, tmp_path):
    """The rows of the report by name, and the number of launches."""
    model = parse_model(
        f"""(float[1, 8, 6, 6] x) => (float[1, 4] y) {{
            first = Conv(x, w1)
            between = {node}
            pooled = MaxPool<kernel_shape = [1, 1]>(between)
            second = Conv(pooled, w2)
            mean = GlobalAveragePool(second)
            y = Flatten(mean)
        }}""",
        w1=normal(8, 8, 1, 1),
        w2=normal(4, 1 if "channels" in node else 8, 1, 1),
        **{name: value for name, value in CONSTANTS.items() if name in node},
    )
    samples = normal(32, 8, 6, 6) + normal(32, 8, 1, 1, seed=1)
    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", samples)
    data = ["--calibrate", tmp_path / "x.npy", "--input", tmp_path / "x.npy"]
    results = ["--output", tmp_path / "out", "--report", tmp_path / "report.json"]
    command("run", tmp_path / "model.onnx", "--verify", *data, *results)

    expected = np.concatenate([onnx_runtime(model, sample[None])[0] for sample in samples])
    assert relative_error(np.load(tmp_path / "out/output_0.npy"), expected) < 0.05
    report = json.loads((tmp_path / "report.json").read_text())
    return {row["name"]: row for row in report["layers"]}, report["launches"]


@pytest.mark.parametrize(
    "node",
    [
        "ReduceMax(first, pixels)",
        "ReduceMean(first, pixels)",
        "Pad(first, border)",
        "Resize(first, , twice)",
        "Min(first, half)",
    ],
)
def test_what_the_accelerator_has_does_not_split_the_launch(node, tmp_path):
    rows, launches = run_between_products(node, tmp_path)
    assert rows["between"]["device"] == "vta"
    assert launches == 1


def test_a_reflected_border_takes_only_copies(tmp_path):
    rows, launches = run_between_products('Pad<mode = "reflect">(first, border)', tmp_path)
    assert rows["pooled/copy"]["device"] == "vta"
    assert launches == 1


def test_what_it_lacks_stays_on_the_host(tmp_path):
    rows, launches = run_between_products("ReduceMax(first, channels)", tmp_path)
    assert rows["between"]["device"] == "cpu"
    assert launches == 2
