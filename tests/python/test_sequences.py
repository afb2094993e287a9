"""Models whose rows affect one another, against ONNX Runtime on the whole input."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import PROGRAM, SHARED, command, needs_shared, normal, onnx_runtime, parse_model, relative_error
from PIL import Image

import vtakit

RUNNER = Path(PROGRAM).with_name("vtakit-run")
X = normal(24, 1, 8)
LSTM_WEIGHTS = {"w": normal(1, 32, 8, seed=1) / 3, "r": normal(1, 32, 8, seed=2) / 3}


def over_time():
    return parse_model(
        """(float[T, 1, 8] x) => (float[T, 1, 1, 4] y) {
            h = LSTM<hidden_size = 8>(x, w, r)
            y = MatMul(h, m)
        }""",
        m=normal(8, 4, seed=3),
        **LSTM_WEIGHTS,
    )


def assert_right(result, model, *inputs):
    np.testing.assert_allclose(result, onnx_runtime(model, *inputs)[0], atol=1e-4)


@pytest.mark.parametrize("rows", [1, 12])
def test_a_module_runs_its_own_length_and_refuses_any_other(rows, tmp_path):
    module = vtakit.compile(over_time(), shapes={"x": [rows, 1, 8]} if rows > 1 else None)
    assert_right(module.run(X[:rows]).outputs[0], over_time(), X[:rows])
    with pytest.raises(vtakit.Error, match="--shape x=24x1x8"):
        module.run(X)

    module.save(tmp_path / "m.vta")
    np.save(tmp_path / "x.npy", X)
    for start in (PROGRAM, "run"), (RUNNER,):
        words = [*start, tmp_path / "m.vta", "--input", tmp_path / "x.npy"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert (done.returncode, "affect one another" in done.stderr) == (1, True)


def test_sequences_stack_along_an_axis_of_their_own_and_each_file_is_one(tmp_path):
    sequences = X.reshape(2, 12, 1, 8)
    for index, sequence in enumerate(sequences):
        np.save(tmp_path / f"{index}.npy", sequence)
    module = vtakit.compile(over_time(), shapes={"x": [12, 1, 8]})
    for result in module.run(sequences), module.run(tmp_path), vtakit.run(over_time(), tmp_path):
        for output, sequence in zip(result.outputs[0], sequences, strict=True):
            assert_right(output, over_time(), sequence)


def test_pictures_are_the_frames_of_one_sequence(tmp_path):
    model = parse_model("(float[T, 1, 2, 2] x) => (float[T, 1, 2, 2] y) { y = CumSum(x, axis) }", axis=0)
    for level in 1, 2, 3:
        Image.new("L", (2, 2), level).save(tmp_path / f"{level}.png")
    assert vtakit.run(model, tmp_path).outputs[0][:, 0, 0, 0].tolist() == [1, 3, 6]
    with pytest.raises(vtakit.Error, match="affect one another"):
        vtakit.compile(model).run(tmp_path)


def test_a_batch_of_sequences_with_a_first_state_still_stacks():
    model = parse_model(
        """(float[N, 6, 8] x) => (float[N, 8] y) {
            steps = Transpose<perm = [1, 0, 2]>(x)
            count = Shape<end = 1>(x)
            sizes = Concat<axis = 0>(one, count, eight)
            state = Expand(start, sizes)
            all, last = LSTM<hidden_size = 8>(steps, w, r, "", "", state, state)
            y = Squeeze(last, zero)
        }""",
        zero=[0],
        one=[1],
        eight=[8],
        start=normal(1, 1, 8),
        **LSTM_WEIGHTS,
    )
    x = X.reshape(4, 6, 8)
    assert_right(vtakit.compile(model).run(x).outputs[0], model, x)


def test_calibration_takes_a_sequence_whole():
    quantized = vtakit.quantize(over_time(), normal(500, 1, 8))
    assert quantized.report["samples"] == 1
    assert vtakit.quantize(over_time(), X.reshape(2, 12, 1, 8)).report["samples"] == 2
    longer = normal(40, 1, 8, seed=4)
    assert (
        relative_error(vtakit.run(quantized, longer).outputs[0], onnx_runtime(over_time(), longer)[0]) < 0.1
    )


def test_calibration_takes_the_nodes_and_edges_of_a_graph_whole():
    model = parse_model(
        """(float[N, 8] x, int64[E] sources) => (float[E, 4] y) {
            neighbours = Gather(x, sources)
            y = MatMul(neighbours, m)
        }""",
        m=normal(8, 4),
    )
    inputs = [X[:, 0], np.arange(40) % 24]
    quantized = vtakit.quantize(model, inputs)
    assert relative_error(vtakit.run(quantized, inputs).outputs[0], onnx_runtime(model, *inputs)[0]) < 0.05


def test_a_length_that_quantising_fixed_is_not_taken_for_a_batch():
    model = onnx.load_from_string(vtakit.quantize(over_time(), X[:12]).onnx)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 12
    for run in lambda: vtakit.run(model, X), lambda: vtakit.compile(model).run(X):
        with pytest.raises(vtakit.Error, match="affect one another"):
            run()


@needs_shared
def test_the_shared_case_is_calibrated_on_half_and_runs_on_all(tmp_path):
    case = SHARED / "cases/sequence_first"
    x, expected = np.load(case / "input_0.npy"), np.load(case / "expected_0.npy")
    np.save(tmp_path / "half.npy", x[: len(x) // 2])
    command("quantize", case / "model.onnx", "--calibrate", tmp_path / "half.npy", "-o", tmp_path / "q.onnx")
    command("run", tmp_path / "q.onnx", "--input", case / "input_0.npy", "-o", tmp_path)
    noise = np.linalg.norm(np.load(tmp_path / "output_0.npy") - expected)
    assert 20 * np.log10(np.linalg.norm(expected - expected.mean(0)) / noise) > 17
