"""16-bit activations and 4-bit weights. ONNX Runtime judges, on inputs that calibration has not seen."""

import json

import numpy as np
import onnx
import pytest
from helpers import accelerated_share, command, normal, onnx_runtime, parse_model, small_cnn, snr_db
from onnx import TensorProto

import vtakit

SEEN, UNSEEN = np.clip(normal(256, 32), -2, 2), np.clip(normal(64, 32, seed=1), -2, 2)


def chain(offset=0, last=None):
    """Three dense layers. `second` carries an offset, which the last takes out again."""
    last = normal(32, 8, seed=4) / 6 if last is None else last
    return parse_model(
        """(float[N, 32] x) => (float[N, 8] y) {
            first = Gemm(x, w1) a = Relu(first) second = Gemm(a, w2, up) y = Gemm(second, w3, down)
        }""",
        w1=normal(32, 32, seed=2) / 6,
        w2=normal(32, 32, seed=3) / 6,
        w3=last,
        up=np.full(32, offset, np.float32),
        down=-offset * last.sum(0),
    )


def types_of(quantized, suffix):
    """By layer, the type of its zero point."""
    graph = onnx.load_from_string(quantized.onnx).graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    return {n.name.removesuffix(suffix): types[n.input[2]] for n in graph.node if n.name.endswith(suffix)}


def wide_tensors(quantized):
    return {name for name, kind in types_of(quantized, "/quantize").items() if kind == TensorProto.INT16}


def snr_on_unseen(model, quantized):
    onnx.checker.check_model(quantized.onnx, full_check=True)
    return snr_db(onnx_runtime(quantized.onnx, UNSEEN)[0], onnx_runtime(model, UNSEEN)[0])


def quantize_command(folder):
    onnx.save(chain(offset=200), folder / "float.onnx")
    np.save(folder / "x.npy", SEEN)
    return ["quantize", folder / "float.onnx", "--calibrate", folder / "x.npy", "-o", folder / "q.onnx"]


def test_only_the_harmful_tensor_is_widened_and_the_report_gives_its_price():
    model = chain(offset=200)
    quantized = vtakit.quantize(model, SEEN)
    assert wide_tensors(quantized) == {"second"}
    assert snr_on_unseen(model, quantized) > 25
    bits = {layer["name"]: layer["bits"] for layer in quantized.report["layers"]}
    assert bits["second"] == {"input": 8, "weights": 8, "output": 16}
    assert bits["y"] == {"input": 16, "weights": 8, "output": 8}

    result = vtakit.run(quantized, UNSEEN, verify=True)
    assert (accelerated_share(result.report), result.report["launches"]) == (1, 1)
    assert snr_db(result.outputs[0], onnx_runtime(model, UNSEEN)[0]) > 25
    narrow = vtakit.compile(vtakit.quantize(model, SEEN, activations=8))
    prices = [step["cycles"] for step in quantized.report["search"]]
    assert prices == [narrow.report["cycles"], result.report["cycles"]]


def test_a_model_that_is_good_in_8_bits_stays_there():
    assert vtakit.quantize(chain(), SEEN).onnx == vtakit.quantize(chain(), SEEN, activations=8).onnx


def test_a_forced_width_turns_the_repair_off():
    model = chain(offset=200)
    narrow = vtakit.quantize(model, SEEN, activations=8)
    assert wide_tensors(narrow) == set()
    assert snr_on_unseen(model, narrow) < 10
    assert "Without --activations" in narrow.report["notes"][0]
    assert wide_tensors(vtakit.quantize(chain(), SEEN, activations=16)) == {"x", "a", "second", "y"}


def test_4_bit_weights_stay_where_they_do_no_harm():
    # The last layer's weights lie on a 4-bit grid already.
    last = np.random.default_rng(0).integers(-7, 8, (32, 8)).astype(np.float32)
    last[0] = 7
    model = chain(last=last)
    forced = vtakit.quantize(model, SEEN, weights=4, activations=8, equalization=False)
    assert set(types_of(forced, "/weights").values()) == {TensorProto.INT4}
    assert 10 < snr_on_unseen(model, forced) < 25

    searched = vtakit.quantize(model, SEEN, weights=4, min_snr=27, equalization=False)
    assert types_of(searched, "/weights") == {
        "first": TensorProto.INT8,
        "second": TensorProto.INT8,
        "y": TensorProto.INT4,
    }
    assert snr_on_unseen(model, searched) > 25
    result = vtakit.run(searched, UNSEEN, verify=True)
    assert accelerated_share(result.report) == 1
    assert snr_db(result.outputs[0], onnx_runtime(model, UNSEEN)[0]) > 25


def test_operators_that_changed_by_opset_21_keep_their_meaning():
    model = parse_model(
        """(float[1, 4, 4, 4] x) => (float[1, 4, 2, 2] y) {
            h = Conv(x, w)
            n = GroupNormalization<num_groups = 2>(h, gain, gain)
            y = GridSample<mode = "bilinear">(n, grid)
        }""",
        w=normal(4, 4, 1, 1),
        gain=np.float32([1, 3]),
        grid=normal(1, 2, 2, 2) / 2,
    )
    x = normal(8, 4, 4, 4)
    quantized = vtakit.quantize(model, x, activations=16)
    onnx.checker.check_model(quantized.onnx, full_check=True)
    np.testing.assert_allclose(
        onnx_runtime(quantized.onnx, x[:1])[0], vtakit.run(model, x[:1]).outputs[0], atol=0.1
    )


def test_patterns_name_several_layers():
    x = normal(16, 3, 8, 8)
    assert (
        vtakit.quantize(small_cnn(), x, keep_float="s[ec]*").onnx
        == vtakit.quantize(small_cnn(), x, keep_float=["second", "scores"]).onnx
    )
    layers = vtakit.compile(vtakit.quantize(small_cnn(), x), pins={"s[ec]*": "cpu"}).report["layers"]
    devices = {layer["name"]: layer["device"] for layer in layers if layer["macs"]}
    assert devices == {"first": "vta", "second": "cpu", "scores": "cpu"}
    pinned = vtakit.compile(vtakit.quantize(small_cnn(), x), pins={"fir*": "conv2d"}).report["layers"]
    assert [layer["strategy"] for layer in pinned if layer["name"] == "first"] == ["conv2d"]


def test_the_page_holds_the_search(tmp_path):
    words = quantize_command(tmp_path)
    assert "1 of 4 tensors have 16 bits" in command(*words, "--report", tmp_path / "r.html")
    data = (tmp_path / "r.html").read_text().split('id="data">')[1].split("</script>")[0]
    steps = json.loads(data)["widths"]["search"]
    assert len(steps) > 2
    assert steps[0]["snr_db"] < 10 < 25 < steps[-1]["snr_db"]
    assert all(step["cycles"] > 0 for step in steps)
    assert steps[-1]["cycles"] == vtakit.compile(tmp_path / "q.onnx").report["cycles"]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--activations 4", 2, "auto, 8, 16"),
        ("--weights 2", 2, "8, 4"),
        ("--activations 8 --min-snr 60", 1, "turns the search for widths off"),
    ],
)
def test_wrong_widths_are_named(tmp_path, flags, status, message):
    words = quantize_command(tmp_path)
    assert message in command(*words, *flags.split(), status=status)
