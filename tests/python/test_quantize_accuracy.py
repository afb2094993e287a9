"""Each step of the quantiser towards accuracy, on a model that needs it and inputs that it has not seen."""

import numpy as np
import pytest
from helpers import constant_input, normal, onnx_runtime, parse_model, relative_error

import vtakit

# The first layer's channels shrink by these factors, and the last layer's weights grow to match.
SIZES = np.geomspace(1, 1 / 60, 8, dtype=np.float32)


def uneven_model(body):
    return parse_model(
        f"(float[N, 3, 8, 8] x) => (float[] y) {{ h = Conv(x, w, b) {body} }}",
        w=normal(8, 3, 1, 1) * SIZES[:, None, None, None],
        b=normal(8) * SIZES,
        other=normal(8, 3, 1, 1, seed=2) * SIZES[:, None, None, None],
        last=normal(4, 8, 1, 1) / SIZES[:, None, None],
        joined=normal(4, 16, 1, 1) / np.tile(SIZES, 2)[:, None, None],
        depthwise=normal(8, 1, 3, 3),
        spread=normal(8, 2, 2, 2) / SIZES[:, None, None, None],
        dense=normal(8, 4) / SIZES[:, None],
        flat=normal(4, 512) / SIZES.repeat(64),
        gains=SIZES,
        offsets=normal(8, seed=3) * SIZES,
        columns=normal(8, 8) * SIZES,
        plain=normal(4, 8, 1, 1),
        zero=np.float32(0),
        tenth=np.float32(0.1),
        six=np.float32(6),
    )


def error_on_unseen_inputs(model, **options):
    quantized = vtakit.quantize(model, normal(300, 3, 8, 8), bias_correction=False, min_snr=0, **options)
    unseen = normal(20, 3, 8, 8, seed=1)
    return relative_error(onnx_runtime(quantized.onnx, unseen)[0], onnx_runtime(model, unseen)[0])


@pytest.mark.parametrize(
    "body",
    [
        "a = Relu(h) p = MaxPool<kernel_shape = [2, 2]>(a) y = Conv(p, last)",
        "a = Clip(h, zero, six) d = Conv<group = 8>(a, depthwise) y = Conv(d, last)",
        "g = Conv(x, other) s = Add(h, g) a = LeakyRelu(s) y = ConvTranspose<group = 2>(a, spread)",
        "g = Conv(x, other) c = Concat<axis = -3>(h, g) y = Conv(c, joined)",
        "g = Conv(x, other) s = Sigmoid(g) m = Mul(s, h) y = Conv(m, last)",
        "f = Flatten(h) y = Gemm<transB = 1>(f, flat)",
        "t = Transpose<perm = [0, 2, 3, 1]>(h) s = Add(offsets, t) y = MatMul(s, dense)",
        "n = LayerNormalization(x, gains, offsets) y = MatMul(n, dense)",
        "p = MatMul(x, columns) s = Add(p, offsets) a = Relu(s) y = MatMul(a, dense)",
    ],
)
def test_equalising_saves_small_channels(body):
    model = uneven_model(body)
    assert error_on_unseen_inputs(model) < error_on_unseen_inputs(model, equalization=False) / 2


@pytest.mark.parametrize(
    "body",
    [
        "s = Tanh(h) y = Conv(s, plain)",
        "a = Clip(h, tenth, six) y = Conv(a, plain)",
        "g = Conv(x, other) t = Tanh(g) s = Add(h, t) y = Conv(s, plain)",
        "g = Conv(x, other) c = Concat<axis = 2>(h, g) y = Conv(c, plain)",
        "m = Mul(h, h) y = Conv(m, plain)",
        "s = Add(h, offsets) y = Conv(s, plain)",
        "y = MatMul(h, columns)",
    ],
)
def test_equalising_leaves_alone_the_channels_that_it_would_change(body):
    # A second output, which is not compared, makes the small channels worth equalising.
    model = uneven_model(f"wanted = Conv(h, last) {body}")
    model.graph.output.add().CopyFrom(model.graph.output[0])
    model.graph.output[1].name = "wanted"
    assert error_on_unseen_inputs(model) < 1.2 * error_on_unseen_inputs(model, equalization=False)


def smooth(*shape, seed):
    """Neighbouring channels and pixels are alike, as in a network's activations."""
    x = normal(*shape, seed=seed)
    for axis in range(1, len(shape)):
        x = x.cumsum(axis)
    return x


@pytest.mark.parametrize(
    ("node", "input_shape", "weight_shape", "scale_axis"),
    [
        ("Conv<strides = [2, 1], dilations = [1, 2], pads = [1, 0, 0, 2]>", (12, 9, 11), (8, 12, 3, 3), 0),
        ("Conv<group = 2>", (16, 20), (8, 8, 5), 0),
        ("ConvTranspose<group = 2, strides = [2, 2]>", (64, 4, 4), (64, 4, 2, 2), 1),
        ("Gemm<transB = 1>", (100,), (16, 100), 0),
        ("MatMul", (5, 100), (100, 16), 1),
    ],
)
def test_weights_make_up_for_one_anothers_rounding(node, input_shape, weight_shape, scale_axis):
    def with_weights(w):
        sizes = ", ".join(map(str, input_shape))
        return parse_model(f"(float[N, {sizes}] x) => (float[] y) {{ y = {node}(x, w) }}", w=w)

    model = with_weights(normal(*weight_shape))
    seen, unseen = (smooth(100, *input_shape, seed=seed) for seed in (1, 2))

    def error_from_the_weights(round_nearest):
        quantized = vtakit.quantize(model, seen, round_nearest=round_nearest, bias_correction=False)
        integers, scales = (constant_input(quantized, "y/weights", position) for position in (0, 1))
        assert integers.min() >= -127
        rounded = integers * scales.reshape(-1, *[1] * (len(weight_shape) - 1 - scale_axis))
        return relative_error(onnx_runtime(with_weights(rounded), unseen)[0], onnx_runtime(model, unseen)[0])

    assert error_from_the_weights(False) < error_from_the_weights(True) / 2


@pytest.mark.parametrize(
    "body",
    ["h = Conv(x, w) y = Conv(h, second, b)", "h = Conv(x, w) p = MatMul(h, square) y = Add(p, along_rows)"],
)
def test_biases_undo_the_rounding_of_a_flat_background(body):
    # The weights are exact. A rare spike sets each grid, on which the background lies 0.4 of a step too high.
    model = parse_model(
        f"(float[N, 1, 16, 16] x) => (float[] y) {{ {body} }}",
        w=np.ones((1, 1, 1, 1), np.float32),
        second=np.ones((1, 1, 9, 9), np.float32),
        square=np.ones((16, 16), np.float32),
        b=np.float32([-81 * 100.4]),
        along_rows=np.full(16, -16 * 100.4, np.float32),
    )

    def pictures(seed):
        x = np.full((20, 256), 100.4, np.float32)
        x[range(20), np.random.default_rng(seed).integers(256, size=20)] = 255
        return x.reshape(20, 1, 16, 16)

    def mean_error(bias_correction):
        quantized = vtakit.quantize(
            model, pictures(0), method="minmax", bias_correction=bias_correction, min_snr=0
        )
        return np.mean(onnx_runtime(quantized.onnx, pictures(1))[0] - onnx_runtime(model, pictures(1))[0])

    assert abs(mean_error(True)) < abs(mean_error(False)) / 10


def test_offsets_that_are_no_numbers_are_dropped():
    # One step above the largest value, the arcsine has no slope.
    model = parse_model(
        "(float[N, 100] x) => (float[] y) { h = Gemm(x, w) y = Asin(h) }", w=np.eye(100, dtype=np.float32)
    )
    x = np.linspace(0, 0.999, 400, dtype=np.float32).reshape(4, 100)
    assert relative_error(onnx_runtime(vtakit.quantize(model, x).onnx, x)[0], np.arcsin(x)) < 0.01


@pytest.mark.parametrize(
    ("function", "least", "greatest"),
    [
        ("a = HardSigmoid(h)", -2.5, 2.5),
        ("a = HardSwish(h)", -3, 10),
        ("s = Sigmoid(h) a = Mul(h, s)", -8.9, 10),  # There, x sigmoid(x) is 1/32 of a step.
        ("s = Sigmoid(h) a = Add(h, s)", -50, 10),
        ("s = Sigmoid(h) a = Mul(x, s)", -9.0, 8.7),  # A gate: 1/32 of a step from its value at each end.
    ],
)
def test_a_grid_ends_where_its_reader_is_flat(function, least, greatest):
    model = parse_model(
        f"(float[1, 600, 1] x) => (float[] y) {{ h = MatMul(x, w) {function} y = MatMul(a, w) }}",
        w=np.float32([[1]]),
    )
    x = np.linspace(-50, 10, 600, dtype=np.float32).reshape(1, 600, 1)
    quantized = vtakit.quantize(model, x, method="minmax")
    scale, zero_point = (constant_input(quantized, "h/quantize", position) for position in (1, 2))
    assert scale * (np.array([-128, 127]) - int(zero_point)) == pytest.approx([least, greatest], abs=0.15)


def test_small_values_that_a_division_magnifies_are_kept():
    model = parse_model(
        "(float[N, 4] x) => (float[] y) { h = Gemm(x, w) e = Exp(h) s = ReduceSum(e, axes) y = Div(e, s) }",
        w=np.eye(4, dtype=np.float32),
        axes=np.int64([1]),
    )
    x = normal(64, 4) + np.linspace(-20, 0, 64, dtype=np.float32)[:, None]
    assert (
        relative_error(onnx_runtime(vtakit.quantize(model, x).onnx, x)[0], onnx_runtime(model, x)[0]) < 0.06
    )
