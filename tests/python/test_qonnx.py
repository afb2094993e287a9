"""QONNX's quantisers keep their exact grids, on the CPU and on the accelerator."""

import decimal

import numpy as np
import onnx
import pytest
from helpers import ROOT, accelerated_share, command, normal, parse_model, relative_error

import vtakit

FIXTURES = ROOT / "tests/formats/fixtures"
# Python's decimal module has the same roundings.
MODES = {
    "ROUND": decimal.ROUND_HALF_EVEN,
    "FLOOR": decimal.ROUND_FLOOR,
    "CEIL": decimal.ROUND_CEILING,
    "UP": decimal.ROUND_UP,
    "DOWN": decimal.ROUND_DOWN,
    "HALF_UP": decimal.ROUND_HALF_UP,
    "half_down": decimal.ROUND_HALF_DOWN,
}


def rounded(x, mode="ROUND"):
    return np.vectorize(lambda value: float(decimal.Decimal(float(value)).to_integral(MODES[mode])))(x)


def whole(*shape, limit, seed=0):
    return np.random.default_rng(seed).integers(-limit, limit, shape, endpoint=True).astype(np.float32)


def qonnx_model(text, domain="qonnx.custom_op.general", **constants):
    """Operators written as q.NAME are QONNX's. A constant such as `_4` is that number."""
    constants |= {f"_{number}": number for number in range(17)}
    text = text.replace(" q.", f" {domain}." if domain else " ")
    return parse_model(text, 13, **{name: np.float32(value) for name, value in constants.items()})


def dense(tail, quantised_input=True, weight_bits=4, **constants):
    """Whole inputs times whole weights `w`, as `sums`, and then `tail`."""
    first = "q.Quant<narrow = 0>(x, _1, _0, _8)" if quantised_input else "Identity(x)"
    text = f"""(float[N, 32] x) => (float[N, 16] y) {{
        a = {first}  b = q.Quant(w, _1, _0, _{weight_bits})  sums = MatMul(a, b)  {tail} }}"""
    return qonnx_model(text, **{"w": W} | constants)


X, W = whole(64, 32, limit=3), whole(32, 16, limit=2, seed=1)


def offloaded(model, x, config="modern"):
    result = vtakit.run(model, x, config, verify=True)
    assert accelerated_share(result.report) == 1
    return result.outputs[0]


@pytest.mark.parametrize("domain", ["qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas", ""])
@pytest.mark.parametrize("name", ["Quant", "IntQuant"])
def test_each_domain_and_name_is_read(domain, name):
    text = f"(float[6] x) => (float[6] y) {{ y = q.{name}<signed = 1, narrow = 1>(x, s, _0, _3) }}"
    x = np.float32([-9, -0.75, 0.25, 0.3, 1.25, 9])
    result = vtakit.run(qonnx_model(text, domain, s=0.5), x, device="cpu").outputs[0]
    assert result.tolist() == [-1.5, -1, 0, 0.5, 1, 1.5]


@pytest.mark.parametrize(
    ("bits", "signed", "narrow", "zero_point", "least", "most"),
    [
        (1, 0, 0, 0, 0, 1),
        (2, 1, 0, 0, -2, 1),
        (4, 0, 1, 3, 0, 14),
        (8, 0, 0, 2.5, 0, 255),
        (12, 1, 1, 0, -2047, 2047),
        (16, 0, 0, 6, 0, 65535),
    ],
)
def test_a_grid_has_the_levels_of_its_width(bits, signed, narrow, zero_point, least, most):
    node = f"q.Quant<signed = {signed}, narrow = {narrow}>(x, _2, z, _{bits})"
    x = np.float32([-1e6, *range(-9, 10), 1e6])
    model = qonnx_model(f"(float[21] x) => (float[21] y) {{ y = {node} }}", z=zero_point)
    expected = 2 * (rounded(np.clip(x / 2 + zero_point, least, most)) - zero_point)
    np.testing.assert_array_equal(vtakit.run(model, x, device="cpu").outputs[0], expected)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("signed", "least", "most"), [(1, -8, 7), (0, 0, 15)])
def test_each_rounding_mode_is_exact_on_sums_that_often_tie(mode, signed, least, most):
    model = dense(f'y = q.Quant<signed = {signed}, narrow = 0, rounding_mode = "{mode}">(sums, _4, _0, _4)')
    expected = 4 * rounded(np.clip(X @ W / 4, least, most), mode)
    np.testing.assert_array_equal(vtakit.run(model, X, device="cpu").outputs[0], expected)
    np.testing.assert_array_equal(offloaded(model, X), expected)


@pytest.mark.parametrize("config", ["classic", "modern"])
@pytest.mark.parametrize("node", ["q.BipolarQuant(sums, _3)", "q.Quant(sums, _3, _0, _1)"])
def test_a_sum_of_zero_has_the_positive_sign(config, node):
    assert (X @ W == 0).any()
    np.testing.assert_array_equal(offloaded(dense(f"y = {node}"), X, config), np.where(X @ W >= 0, 3, -3))


@pytest.mark.parametrize(
    ("node", "step"), [("q.Trunc(sums, _1, _0, _10, _4)", 1), ("q.Trunc(sums, _1, _0, _10, coarse, _4)", 64)]
)
def test_both_versions_of_trunc_drop_the_low_bits(node, step):
    x = whole(64, 32, limit=12)
    np.testing.assert_array_equal(offloaded(dense(f"y = {node}", coarse=64), x), step * np.floor(x @ W / 64))


@pytest.mark.parametrize("config", ["classic", "modern"])
def test_a_batch_norm_ahead_of_few_levels_moves_no_threshold(config):
    gain, shift = normal(16) / 50, normal(16, seed=1)
    tail = """normed = BatchNormalization<epsilon = 0.0>(sums, gain, shift, shift, one)
        y = q.Quant(normed, _1, _0, _2)"""
    x = whole(512, 32, limit=9)
    expected = rounded(np.clip((x @ W - shift) * gain.astype(float) + shift, -1, 1))
    np.testing.assert_array_equal(
        offloaded(dense(tail, gain=gain, shift=shift, one=np.ones(16)), x, config), expected
    )


def test_a_sign_is_exact_behind_batch_norms_of_very_different_gains():
    gain, mean = np.float32(-10.0) ** -(np.arange(16) % 9), np.arange(16) - 7.6
    tail = """normed = BatchNormalization(sums, gain, zero, mean, one)
        y = q.BipolarQuant(normed, _1)"""
    model = dense(tail, gain=gain, mean=mean, zero=np.zeros(16), one=np.ones(16))
    np.testing.assert_array_equal(offloaded(model, X), np.sign((X @ W - mean) * gain))


def test_sums_that_the_model_does_not_round_leave_the_accelerator_whole():
    bias = normal(16)
    np.testing.assert_array_equal(offloaded(dense("y = Add(sums, bias)", bias=bias), X), X @ W + bias)


@pytest.mark.parametrize("bits", [9, 16])
def test_weights_of_more_than_8_bits_are_offloaded(bits):
    w, step = whole(32, 16, limit=2 ** (bits - 1) - 1), 2.0**bits
    model = dense("y = q.Quant(sums, step, _0, _8)", weight_bits=bits, w=w, step=step)
    x = whole(64, 32, limit=20)
    assert np.abs(offloaded(model, x) - x @ w).max() <= (0.5 + 1 / 16) * step


def test_an_input_without_a_quantiser_is_offloaded_and_right_at_any_size():
    model = dense("y = q.Quant(sums, _1, _0, _8)", quantised_input=False, w=np.vstack([W[:31], W[:1]]))
    usual = normal(1, 32)
    # The two outliers cancel, unless a grid clips them.
    unusual = usual + np.float32([40_000, *[0] * 30, -39_990])
    for x in (usual, unusual):
        assert np.abs(offloaded(model, x) - x.astype(float) @ np.vstack([W[:31], W[:1]])).max() <= 0.55


def test_an_input_without_a_quantiser_stays_on_the_cpu_ahead_of_16_bits():
    model = dense("y = q.Quant(sums, fine, _0, _16)", quantised_input=False, fine=2**-10)
    assert accelerated_share(vtakit.run(model, X).report) == 0


@pytest.mark.parametrize("name", ["brevitas_4_bits", "brevitas_1_bit"])
@pytest.mark.parametrize("config", ["classic", "modern"])
def test_what_brevitas_exports_gives_what_brevitas_computes(name, config):
    data = np.load(FIXTURES / f"{name}.npz")
    # The 4-bit model has no quantiser on its input, so a few of its first roundings may go the other way.
    bound = 1e-6 if name == "brevitas_1_bit" else 0.1
    assert relative_error(offloaded(FIXTURES / f"{name}.onnx", data["x"], config), data["y"]) < bound


def test_weights_that_fit_4_bits_load_sooner():
    def cycles(limit):
        model = dense("y = q.Quant(sums, _4, _0, _8)", weight_bits=8, w=whole(32, 16, limit=limit))
        return vtakit.run(model, X[:1]).report["cycles"]

    assert cycles(7) < cycles(8)


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ('q.Quant<rounding_mode = "STOCHASTIC">(x, _1, _0, _4)', "STOCHASTIC"),
        ("q.Quant(x, _1, _0, _0)", "its bit width is 0"),
        ("q.Quant(x, _1, _0, x)", "its bit width must be one constant"),
        ("q.Quant(x, _0, _0, _4)", "its scale is 0"),
    ],
)
def test_a_damaged_quantiser_is_refused(node, words):
    with pytest.raises(vtakit.Error, match=words):
        vtakit.compile(qonnx_model(f"(float[4] x) => (float[4] y) {{ y = {node} }}"))


def test_the_operators_that_are_lacking_are_named_with_their_counts(tmp_path):
    text = (
        "(float[4] x) => (float[4] y) { a = q.FloatQuant(x)  b = q.FloatQuant(a)  y = q.MultiThreshold(b) }"
    )
    onnx.save(qonnx_model(text), tmp_path / "m.onnx")
    # It comes before any complaint about inputs, which nobody should prepare in vain.
    message = command("run", tmp_path / "m.onnx", status=1)
    assert "general.FloatQuant (2 nodes" in message
    assert "general.MultiThreshold (1 node" in message
