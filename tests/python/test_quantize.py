"""The quantiser, on small models whose float results ONNX Runtime gives."""

import numpy as np
import onnx
import pytest
from helpers import (
    accelerated_share,
    constant_input,
    nodes_of,
    normal,
    onnx_runtime,
    parse_model,
    relative_error,
    small_cnn,
    snr_db,
)

import vtakit

X = normal(16, 3, 8, 8)


@pytest.fixture(scope="module")
def quantized():
    return vtakit.quantize(small_cnn(), X)


def test_the_result_is_standard_onnx_that_keeps_the_batch_open(quantized):
    onnx.checker.check_model(quantized.onnx, full_check=True)
    unseen = normal(5, 3, 8, 8, seed=1)
    assert (
        relative_error(onnx_runtime(quantized.onnx, unseen)[0], onnx_runtime(small_cnn(), unseen)[0]) < 0.03
    )


def test_rounding_falls_between_layers_and_not_after_the_last(quantized):
    rounded = {name.removesuffix("/quantize") for name in nodes_of(quantized) if name.endswith("/quantize")}
    assert rounded == {"x", "a", "b", "mean", "flat", "scores"}


def test_the_whole_network_is_one_launch(quantized):
    result = vtakit.run(quantized, X, verify=True)
    assert (accelerated_share(result.report), result.report["launches"]) == (1, 1)
    assert relative_error(result.outputs[0], onnx_runtime(small_cnn(), X)[0]) < 0.03


def test_the_report_gives_the_noise_that_onnx_runtime_sees(quantized):
    seen = snr_db(onnx_runtime(quantized.onnx, X)[0], onnx_runtime(small_cnn(), X)[0])
    assert quantized.report["outputs"] == [{"name": "y", "snr_db": pytest.approx(seen, abs=0.5)}]
    ratios = [layer["output_snr_db"] for layer in quantized.report["layers"]]
    assert ratios == sorted(ratios)
    assert {layer["name"] for layer in quantized.report["layers"]} == {
        "first",
        "second",
        "mean",
        "scores",
    }


def test_a_layer_that_is_kept_in_float_runs_on_the_cpu():
    layers = vtakit.compile(vtakit.quantize(small_cnn(), X, keep_float="second")).report["layers"]
    devices = {layer["name"]: layer["device"] for layer in layers if layer["macs"]}
    # The 160 multiply-adds of the scores are not worth a second launch.
    assert devices == {"first": "vta", "second": "cpu", "scores": "cpu"}


def test_each_method_gives_its_own_range():
    model = parse_model(
        "(float[1, 1000, 1] x) => (float[1, 1000, 1] y) { h = MatMul(x, w) y = MatMul(h, w) }",
        w=np.float32([[1]]),
    )
    x = np.random.default_rng(0).exponential(size=(200, 1000, 1)).astype(np.float32)

    def top(**options):
        return 255 * constant_input(vtakit.quantize(model, x, min_snr=0, **options), "h/quantize", 1)

    def squared_error(top):
        return np.mean((np.round(np.minimum(x, top) / top * 255) * top / 255 - x) ** 2)

    assert top(method="minmax") == pytest.approx(x.max())
    assert top(method="percentile", percentile=99) == pytest.approx(np.percentile(x, 99), rel=0.01)
    assert squared_error(top(method="mse")) < 1.03 * min(map(squared_error, np.linspace(5, x.max(), 60)))


def test_weights_have_a_scale_for_each_channel_unless_told_otherwise():
    quantized = vtakit.quantize(small_cnn(), X, equalization=False)
    largest = np.abs(normal(10, 16) / 4).max(1)
    np.testing.assert_allclose(constant_input(quantized, "scores/weights", 1), largest / 127, rtol=1e-6)
    per_tensor = vtakit.quantize(small_cnn(), X, equalization=False, per_channel=False)
    assert constant_input(per_tensor, "scores/weights", 1) == pytest.approx(largest.max() / 127)


@pytest.mark.parametrize(
    ("body", "input_shape", "weight_shape", "channel_axis"),
    [
        ("y = Conv<group = 2>(x, w)", (1, 64, 4, 4), (8, 32, 2, 2), 1),
        ("y = ConvTranspose<group = 2, strides = [2, 2]>(x, w)", (1, 64, 4, 4), (64, 4, 2, 2), 1),
        ("y = Gemm(x, w)", (1, 64), (64, 8), 1),
        ("y = Gemm<transB = 1>(x, w, b)", (1, 64), (8, 64), 1),
        ("p = MatMul(x, w) y = Add(b, p)", (1, 4, 64), (64, 8), 2),
    ],
)
def test_bias_correction_removes_the_mean_error(body, input_shape, weight_shape, channel_axis):
    # Every weight but the largest rounds down by 0.4 of a step.
    w = np.full(weight_shape, 0.4, np.float32)
    w.flat[0] = 127
    sizes = ", ".join(map(str, input_shape[1:]))
    model = parse_model(f"(float[N, {sizes}] x) => (float[] y) {{ {body} }}", w=w, b=normal(8))
    offsets = np.linspace(0, 2, 64).reshape(64, *[1] * (len(input_shape) - 1 - channel_axis))
    x = (normal(200, *input_shape[1:]) / 4 + offsets).astype(np.float32)

    def worst_mean_error(bias_correction):
        quantized = vtakit.quantize(
            model, x, per_channel=False, round_nearest=True, bias_correction=bias_correction, min_snr=0
        )
        error = onnx_runtime(quantized.onnx, x)[0] - onnx_runtime(model, x)[0]
        return np.abs(np.moveaxis(error, channel_axis, 0).reshape(8, -1).mean(1)).max()

    assert worst_mean_error(True) < worst_mean_error(False) / 10


def test_a_dead_channel_keeps_its_bias():
    w = normal(4, 3, 1, 1)
    w[1], w[2] = 0, 1e-12
    model = parse_model(
        "(float[N, 3, 8, 8] x) => (float[] y) { y = Conv(x, w, b) }", w=w, b=np.float32([0, 5, -4, 0])
    )
    result = vtakit.run(vtakit.quantize(model, X), X, verify=True)
    assert accelerated_share(result.report) == 1
    assert relative_error(result.outputs[0], onnx_runtime(model, X)[0]) < 0.02


def test_attention_and_a_spelt_out_gelu_reach_the_accelerator():
    model = parse_model(
        """(float[1, 12, 16] x) => (float[1, 12, 16] y) {
            q = MatMul(x, w)
            k = Transpose<perm = [0, 2, 1]>(x)
            raw = MatMul(q, k)
            scores = Div(raw, four)
            shares = Softmax(scores)
            h = MatMul(shares, x)
            scaled = Div(h, root)
            erf = Erf(scaled)
            gate = Add(erf, one)
            gelu = Mul(h, gate)
            y = MatMul(gelu, w)
        }""",
        w=normal(16, 16) / 4,
        four=np.float32(4),
        root=np.float32(2**0.5),
        one=np.float32(1),
    )
    x = normal(1, 12, 16)
    result = vtakit.run(vtakit.quantize(model, x), x, verify=True)
    devices = {layer["name"]: layer["device"] for layer in result.report["layers"]}
    assert {devices[name] for name in ("q", "raw", "h", "erf", "y")} == {"vta"}
    assert relative_error(result.outputs[0], onnx_runtime(model, x)[0]) < 0.05


def test_open_heights_and_widths_stay_open():
    model = small_cnn("N, 3, H, W")
    larger = normal(2, 3, 9, 12)
    assert (
        relative_error(
            onnx_runtime(vtakit.quantize(model, X).onnx, larger)[0], onnx_runtime(model, larger)[0]
        )
        < 0.05
    )


def test_a_size_that_cannot_stay_open_is_fixed_with_a_note():
    body = 'y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, w)'
    quantized = vtakit.quantize(
        parse_model(f"(float[N, 3, H, W] x) => (float[] y) {{ {body} }}", w=normal(4, 3, 3, 3)), X
    )
    assert quantized.inputs[0].shape == (None, 3, 8, 8)
    assert "now fixed" in quantized.report["notes"][0]


def test_control_flow_and_old_operator_forms_survive():
    model = parse_model(
        """(float[1, 4] x, bool flag) => (float[1, 2] y, float[1, 2] z) {
            h = MatMul(x, w)
            left, right = Split<axis = 1>(h)
            y = If(flag) <
                then_branch = yes () => (float[1, 2] a) { a = Clip<min = 0.0>(left) },
                else_branch = no () => (float[1, 2] b) { b = Neg(right) }>
            z = Loop(trips, always, left) <
                body = step (int64 i, bool go, float[1, 2] sum) => (bool more, float[1, 2] next) {
                    more = Identity(go)
                    next = Add(sum, right)
                }>
        }""",
        opset=10,
        w=normal(4, 4),
        trips=np.int64(3),
        always=np.True_,
    )
    x = normal(8, 4)
    quantized = vtakit.quantize(model, {"x": x, "flag": np.True_})
    for flag in (np.array(True), np.array(False)):
        results, expected = (np.array(onnx_runtime(each, x[:1], flag)) for each in (quantized.onnx, model))
        assert relative_error(results, expected) < 0.05


def with_value(value):
    x = X.copy()
    x[3, 0, 0, 5] = value
    return x


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([], "the list of samples is empty"),
        (X[:0], "the array is empty: its shape is 0x3x8x8"),
        (X[:, :, :7], r"input 'x' must be float32.*3x8x8.*but is float32.*16x3x7x8"),
        (X.transpose(0, 2, 3, 1), "looks like NHWC"),
        (np.full_like(X, 2), "constant: every value is 2"),
        (with_value(np.nan), "sample 3: the calibration data for input 'x' holds NaN at element 5"),
        (with_value(-np.inf), "sample 3.* holds infinity"),
        (np.sign(X) * np.float32(3e38), "the float model computes (NaN|infinity) in "),
        ({"picture": X}, "no input 'picture'"),
    ],
)
def test_bad_calibration_data_is_named(samples, message):
    with pytest.raises(vtakit.Error, match=message):
        vtakit.quantize(small_cnn(), samples)


def test_a_model_that_cannot_be_quantised_is_named(quantized):
    with pytest.raises(vtakit.Error, match="quantised already"):
        vtakit.quantize(quantized, X)
    with pytest.raises(vtakit.Error, match="nothing to quantise"):
        vtakit.quantize(parse_model("(float[1, 3, 8, 8] x) => (float[] y) { y = Relu(x) }"), X)
    with pytest.raises(vtakit.Error, match="no layer 'secnd'.*nearest is 'second'"):
        vtakit.quantize(small_cnn(), X, keep_float=["secnd"])


def test_progress_counts_every_sample_and_can_stop_the_work():
    calls = []
    vtakit.quantize(small_cnn(), X[:2], min_snr=0, progress=lambda *call: calls.append(call))
    passes = ["channels", "ranges", "histograms", "biases", "comparing", "noise", "harm"]
    assert calls == [(name, done, 2) for name in passes for done in range(3)]

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vtakit.quantize(small_cnn(), X, progress=interrupt)
