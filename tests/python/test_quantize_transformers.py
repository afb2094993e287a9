"""Where the quantiser rounds in attention and around it, judged by running its files in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from helpers import accelerated_share, constant_input, nodes_of, normal, onnx_runtime, parse_model, snr_db

import vtakit

TOKENS, WIDTH, HEADS = 12, 32, 2
X = normal(24, TOKENS, WIDTH)
UNSEEN = normal(8, TOKENS, WIDTH, seed=1)


def keep(count, least=4):
    """A flag for each token of each sample, with up to `TOKENS - least` of them padding."""
    return np.arange(TOKENS) < np.random.default_rng(2).integers(least, TOKENS + 1, (count, 1))


# Each gives `shares` from `scores` and `visible`.
MASKS = {
    "added": "mask = Where(visible, zero, lowest) masked = Add(mask, scores) shares = Softmax(masked)",
    "filled": "masked = Where(visible, scores, lowest) shares = Softmax(masked)",
    "guarded": """mask = Where(visible, zero, infinite) masked = Add(scores, mask)
        raw_shares = Softmax(masked) lost = IsNaN(raw_shares) shares = Where(lost, zero, raw_shares)""",
    "causal too": """past = Add(scores, future) masked = Where(visible, past, infinite)
        shares = Softmax(masked)""",
}
CONSTANTS = {
    "zero": np.float32(0),
    "lowest": np.finfo(np.float32).min,
    "infinite": np.float32(-np.inf),
    "future": np.triu(np.full((TOKENS, TOKENS), -np.inf, np.float32), 1),
}


def encoder(mask="added", outlier=1):
    """One block as in BERT, but with a fused projection, between two dense layers."""
    gain = 1 + normal(WIDTH, seed=3) / 8
    gain[5] *= outlier
    undo = np.ones((WIDTH, 1), np.float32)
    undo[5] /= outlier
    return parse_model(
        f"""(float[N, {TOKENS}, {WIDTH}] x, bool[N, {TOKENS}] keep) => (float[N, {TOKENS}, {WIDTH}] y) {{
            embedded = MatMul(x, w0)
            placed = Add(embedded, positions)
            normed = LayerNormalization(placed, gain)
            qkv = MatMul(normed, w1)
            biased = Add(qkv, b1)
            parts = Reshape(biased, by_head)
            turned = Transpose<perm = [2, 0, 3, 1, 4]>(parts)
            q = Gather(turned, first)
            k = Gather(turned, second)
            v = Gather(turned, third)
            columns = Transpose<perm = [0, 1, 3, 2]>(k)
            small_q = Mul(q, half)
            small_k = Mul(columns, half)
            scores = MatMul(small_q, small_k)
            visible = Unsqueeze(keep, middle)
            {MASKS[mask]}
            mixed = MatMul(shares, v)
            by_token = Transpose<perm = [0, 2, 1, 3]>(mixed)
            joined = Reshape(by_token, whole)
            projected = MatMul(joined, w2)
            stream = Add(projected, normed)
            y = MatMul(stream, w3)
        }}""",
        w0=normal(WIDTH, WIDTH, seed=4) / 6,
        w1=normal(WIDTH, 3 * WIDTH, seed=5) / 6 * undo,
        w2=normal(WIDTH, WIDTH, seed=6) / 2,
        w3=normal(WIDTH, WIDTH, seed=7) / 6 * undo,
        b1=normal(3 * WIDTH, seed=8) / 2,
        positions=normal(TOKENS, WIDTH, seed=9),
        gain=gain,
        half=np.float32(0.5),
        by_head=np.array([0, 0, 3, HEADS, -1]),
        whole=np.array([0, 0, WIDTH]),
        middle=np.array([1, 2]),
        first=np.array(0),
        second=np.array(1),
        third=np.array(2),
        **{name: value for name, value in CONSTANTS.items() if name in MASKS[mask]},
    )


def unseen_snr_db(quantized, model):
    onnx.checker.check_model(quantized.onnx, full_check=True)
    return snr_db(*(onnx_runtime(each, UNSEEN, keep(8))[0] for each in (quantized.onnx, model)))


def producer(quantized, node, position):
    nodes = nodes_of(quantized)
    return next(each for each in nodes.values() if nodes[node].input[position] in each.output)


@pytest.fixture(scope="module")
def quantized():
    return vtakit.quantize(encoder(), {"x": X, "keep": keep(24)}, activations=8)


def test_queries_keys_and_values_each_get_a_symmetric_grid_of_their_own(quantized):
    grids = [[constant_input(quantized, f"biased/{part}/quantize", k) for k in (1, 2)] for part in range(3)]
    assert len({float(scale) for scale, _ in grids}) == 3
    assert [zero_point for _, zero_point in grids] == [0, 0, 0]


def test_factors_around_the_scores_take_no_rounding(quantized):
    chain = ["small_k/quantize", "small_k", "small_q", "scores"]
    assert [producer(quantized, name, 0).name for name in chain[:-1]] == chain[1:]


@pytest.mark.parametrize("mask", MASKS)
def test_a_mask_hides_tokens_though_the_samples_hid_none(mask):
    model = encoder(mask)
    quantized = vtakit.quantize(model, {"x": X, "keep": keep(24, least=TOKENS)}, activations=8)
    assert quantized.report["float_layers"] == []
    assert unseen_snr_db(quantized, model) > 18


def test_a_sample_that_is_all_padding_gives_numbers(quantized):
    assert np.isfinite(onnx_runtime(quantized.onnx, UNSEEN[:1], np.zeros((1, TOKENS), bool))[0]).all()


@pytest.mark.parametrize("mask", ["added", "guarded"])
def test_an_encoder_takes_one_launch(mask):
    model = encoder(mask)
    inputs = {"x": UNSEEN, "keep": keep(8)}
    result = vtakit.run(vtakit.quantize(model, {"x": X, "keep": keep(24)}), inputs, verify=True)
    assert (accelerated_share(result.report), result.report["launches"]) == (1, 1)
    assert snr_db(result.outputs[0], onnx_runtime(model, *inputs.values())[0]) > 20


def test_a_huge_channel_of_the_residual_stream_leaves_the_products_their_8_bits():
    model = encoder(outlier=50)
    quantized = vtakit.quantize(model, {"x": np.concatenate([X, -X] * 8), "keep": keep(16 * 24)}, min_snr=20)
    bits = {layer["name"]: layer["bits"] for layer in quantized.report["layers"]}
    assert bits["normed"]["output"] == 16
    assert [bits[f"qkv/{part}"]["input"] for part in range(3)] == [8, 8, 8]
    assert unseen_snr_db(quantized, model) > 19


def test_a_fused_projection_can_be_kept_in_float_by_its_own_name_or_a_part_by_the_tables():
    def with_integer_weights(layer):
        quantized = vtakit.quantize(encoder(), {"x": X, "keep": keep(24)}, keep_float=layer, min_snr=0)
        return {name for name in nodes_of(quantized) if name.startswith("qkv") and name.endswith("/weights")}

    assert with_integer_weights("qkv") == set()
    assert with_integer_weights("qkv/1") == {"qkv/0/weights", "qkv/2/weights"}


@pytest.mark.parametrize("token", [0, -1])
def test_only_the_token_that_a_classifier_reads_is_computed(token):
    model = parse_model(
        f"""(float[N, {TOKENS}, {WIDTH}] x) => (float[N, {WIDTH}] y) {{
            columns = Transpose<perm = [0, 2, 1]>(x)
            scores = MatMul(x, columns)
            stream = MatMul(scores, x)
            normed = LayerNormalization(stream, gain)
            hidden = MatMul(normed, w)
            sum = Add(hidden, normed)
            placed = Add(sum, positions)
            picked = Gather<axis = 1>(placed, token)
            y = MatMul(picked, w)
        }}""",
        gain=1 + normal(WIDTH) / 8,
        w=normal(WIDTH, WIDTH) / 6,
        positions=normal(TOKENS, WIDTH, seed=2),
        token=np.array(token),
    )
    result = vtakit.run(vtakit.quantize(model, X), UNSEEN, verify=True)
    assert {row["name"]: row["macs"] for row in result.report["layers"]}["hidden"] == WIDTH * WIDTH
    assert result.report["launches"] == 1
    assert snr_db(result.outputs[0], onnx_runtime(model, UNSEEN)[0]) > 18


def test_boxes_are_decoded_in_float():
    model = parse_model(
        """(float[N, 8, 6, 6] x) => (float[N, 1, 6, 6] y) {
            bins = Conv(x, w)
            shares = Softmax<axis = 1>(bins)
            y = Conv(shares, distances)
        }""",
        w=normal(16, 8, 1, 1),
        distances=np.arange(16, dtype=np.float32).reshape(1, 16, 1, 1),
    )
    quantized = vtakit.quantize(model, normal(16, 8, 6, 6))
    assert {name for name in nodes_of(quantized) if name.endswith("/quantize")} == {
        "x/quantize",
        "bins/quantize",
    }


@pytest.mark.parametrize(("size", "is_shared"), [(1, True), (20, False)])
def test_a_concat_shares_its_grid_with_an_input_that_others_read_if_their_ranges_are_alike(size, is_shared):
    model = parse_model(
        """(float[N, 16, 6, 6] x) => (float[N, 4, 6, 6] y) {
            skip = Conv(x, w1)
            deep = Conv(skip, w2)
            both = Concat<axis = 1>(skip, deep)
            y = Conv(both, w3)
        }""",
        w1=normal(16, 16, 1, 1),
        w2=normal(16, 16, 1, 1, seed=1) * size / 4,
        w3=normal(4, 32, 1, 1),
    )
    quantized = vtakit.quantize(model, normal(16, 16, 6, 6), equalization=False)
    skip, deep, both = (constant_input(quantized, f"{name}/quantize", 1) for name in ("skip", "deep", "both"))
    assert (deep == both, skip == both) == (True, is_shared)
