"""The quantiser hands over no ruined model. ONNX Runtime judges, on inputs that calibration has not seen."""

import json

import numpy as np
import onnx
import pytest
from helpers import SHARED, command, needs_shared, normal, onnx_runtime, parse_model, small_cnn, snr_db

import vtakit

SEEN, UNSEEN = np.clip(normal(256, 16), -2, 2), np.clip(normal(64, 16, seed=1), -2, 2)
# An offset that not even 16 bits span finely enough.
FAR = 1e5


def with_head(head, outputs="float[N, 8] y", **weights):
    """Two harmless dense layers, whose result is `h`, and then `head`."""
    return parse_model(
        f"""(float[N, 16] x) => ({outputs}) {{
            first = Gemm(x, w1) a = Relu(first) second = Gemm(a, w2) h = Relu(second) {head}
        }}""",
        w1=normal(16, 32, seed=2) / 4,
        w2=normal(32, 32, seed=3) / 4,
        **{"w": normal(32, 8, seed=4) / 4, **weights},
    )


def in_float(quantized):
    return {layer["name"] for layer in quantized.report["float_layers"]}


def on_unseen(model, quantized):
    return onnx_runtime(quantized.onnx, UNSEEN)[0], onnx_runtime(model, UNSEEN)[0]


def test_a_harmless_model_is_quantised_whole():
    quantized = vtakit.quantize(with_head("y = Gemm(h, w)"), SEEN)
    assert quantized.report["float_layers"] == quantized.report["notes"] == []
    assert quantized.report["macs"] == {"total": 1792, "quantized": 1792}


@pytest.mark.parametrize(
    "head", ["p = Gemm(h, w) y = Add(p, b)", "p = Gemm(h, w) s = Sub(p, b) y = Mul(s, two)"]
)
def test_an_offset_stays_in_float_alone(head):
    model = with_head(head, b=np.float32(FAR), two=np.float32(2))
    assert snr_db(*on_unseen(model, vtakit.quantize(model, SEEN, min_snr=0))) < 5
    quantized = vtakit.quantize(model, SEEN)
    assert snr_db(*on_unseen(model, quantized)) > 25
    assert quantized.report["macs"]["quantized"] == 1792


def test_an_offset_in_the_bias_costs_one_layer_and_the_note_says_so():
    model = with_head("y = Gemm(h, w, b)", b=np.full(8, FAR, np.float32))
    quantized = vtakit.quantize(model, SEEN)
    assert snr_db(*on_unseen(model, quantized)) > 25
    assert quantized.report["float_layers"] == [{"name": "y", "op": "Gemm", "macs": 256}]
    assert "'y'. That moves 256 of the model's 1,792 multiply-adds (14.3%)" in quantized.report["notes"][0]


@pytest.mark.parametrize("large_channels", [1, 4, 7])
def test_large_channels_do_not_hide_the_damage_to_small_ones(large_channels):
    sizes = np.where(np.arange(8) < large_channels, 500, 1).astype(np.float32)
    model = with_head("y = Gemm(h, w)", w=normal(32, 8, seed=4) / 4 * sizes)
    result, expected = on_unseen(model, vtakit.quantize(model, SEEN))
    assert snr_db(result[:, large_channels:], expected[:, large_channels:]) > 20


@pytest.mark.parametrize("channels", [15, 56])
def test_one_score_among_many_coordinates_keeps_its_precision(channels):
    sizes = np.where(np.arange(channels) == 4, 1, 500).astype(np.float32)
    model = with_head("y = Gemm(h, w)", f"float[N, {channels}] y", w=normal(32, channels, seed=4) / 4 * sizes)
    result, expected = on_unseen(model, vtakit.quantize(model, SEEN))
    assert snr_db(result[:, [4]], expected[:, [4]]) > 17


@pytest.mark.parametrize("mask", [-1e4, -1e9, -np.inf])
@pytest.mark.parametrize("scores", ["s = Gemm(h, w, b)", "p = MatMul(h, w) s = Add(p, b)"])
def test_a_masked_logit_leaves_the_others_their_precision(scores, mask):
    model = with_head(f"{scores} y = Softmax(s)", b=np.float32([0] * 7 + [mask]))
    quantized = vtakit.quantize(model, SEEN)
    assert snr_db(*on_unseen(model, quantized)) > 17
    assert not in_float(quantized) & {"first", "second"}


@pytest.mark.parametrize(("place", "factor"), [(np.s_[7, 3], 9999), (np.s_[7], 100), (np.s_[7], 1000)])
def test_one_wild_sample_does_not_hide_the_damage_to_the_others(place, factor):
    model = with_head("y = Gemm(h, w)")
    samples = SEEN.copy()
    samples[place] *= factor
    assert snr_db(*on_unseen(model, vtakit.quantize(model, samples))) > 17


def test_channels_may_lie_along_the_longer_axis():
    sizes = np.tile(np.float32([500] * 4 + [1] * 8), 6)
    model = with_head(
        "p = Gemm(h, w) y = Reshape(p, shape)",
        "float[N, 6, 12] y",
        w=normal(32, 72) / 4 * sizes,
        shape=np.int64([-1, 6, 12]),
    )
    result, expected = on_unseen(model, vtakit.quantize(model, SEEN))
    assert snr_db(result[..., 4:], expected[..., 4:]) > 17


def test_classes_that_are_never_likely_call_for_no_repair():
    model = with_head("s = Gemm(h, w, b) y = Softmax(s)", b=np.float32([0] * 5 + [-12] * 3))
    assert in_float(vtakit.quantize(model, SEEN)) == set()


def test_a_class_number_is_judged_by_its_scores():
    model = with_head(
        "s = Gemm(h, w, b) y = ArgMax<axis = 1>(s)", "int64[N, 1] y", b=np.full(8, FAR, np.float32)
    )
    quantized = vtakit.quantize(model, SEEN)
    assert np.mean(np.equal(*on_unseen(model, quantized))) > 0.9
    assert in_float(quantized) == {"s"}


def test_the_table_ranks_layers_by_their_harm_and_not_by_their_own_noise():
    # `faint` is rounded so badly that little is left of it, but the output hardly depends on it.
    model = parse_model(
        """(float[N, 16] x) => (float[N, 8] y) {
            faint = Gemm(x, w, far) back = Cos(faint) little = Mul(back, tiny)
            main = Gemm(x, other, near) turned = Softmax(main) y = Add(turned, little)
        }""",
        w=normal(16, 8),
        other=normal(16, 8, seed=1) / 4,
        far=np.float32([0] * 8),
        near=np.full(8, 40, np.float32),
        tiny=np.float32(1e-4),
    )
    layers = vtakit.quantize(model, SEEN, min_snr=0).report["layers"]
    assert [layer["name"] for layer in layers] == ["main", "faint"]
    assert layers[0]["snr_db"] > layers[1]["snr_db"]
    alone = vtakit.quantize(model, SEEN, min_snr=0, keep_float="faint")
    assert layers[0]["output_snr_db"] == pytest.approx(snr_db(*on_unseen(model, alone)), abs=2)


@pytest.mark.parametrize("padding", [np.nan, np.inf])
def test_what_the_model_discards_may_be_no_number(padding):
    model = parse_model(
        """(float[1, 6, 8] x, bool[1, 6, 1] keep) => (float[1, 6, 8] y) {
            h = MatMul(x, w) a = Tanh(h) p = MatMul(a, w) y = Where(keep, p, zero)
        }""",
        w=normal(8, 8) / 3,
        zero=np.float32(0),
    )
    keep = normal(48, 6, 1, seed=1) > -0.5
    x = np.where(keep, normal(48, 6, 8), np.float32(padding))
    quantized = vtakit.quantize(model, {"x": x[:32], "keep": keep[:32]})
    assert in_float(quantized) == set()
    expected = np.concatenate([onnx_runtime(model, x[[k]], keep[[k]])[0] for k in range(32, 48)])
    assert snr_db(vtakit.run(quantized, {"x": x[32:], "keep": keep[32:]}).outputs[0], expected) > 25


def test_a_goal_out_of_reach_names_the_layers_and_writes_nothing(tmp_path):
    onnx.save(with_head("y = Gemm(h, w)"), tmp_path / "float.onnx")
    np.save(tmp_path / "x.npy", SEEN)
    words = ["quantize", tmp_path / "float.onnx", "--calibrate", tmp_path / "x.npy"]
    words += ["-o", tmp_path / "q.onnx", "--report", tmp_path / "r.json"]
    message = command(*words, "--min-snr", 80, status=1)
    assert all(f"'{name}'" in message for name in ("first", "second", "y"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["float.onnx", "x.npy"]
    # Its advice works.
    command(*words, "--min-snr", message.split()[-1])
    assert json.loads((tmp_path / "r.json").read_text())["outputs"][0]["snr_db"] > 30


def test_the_file_is_the_same_on_any_number_of_threads(tmp_path):
    onnx.save(small_cnn(), tmp_path / "float.onnx")
    np.save(tmp_path / "x.npy", normal(16, 3, 8, 8))
    files = set()
    for threads in (1, 3):
        words = ["--calibrate", tmp_path / "x.npy", "-o", tmp_path / "q.onnx", "--threads", threads]
        assert "16 bits" in command("quantize", tmp_path / "float.onnx", *words, "--min-snr", 34)
        files.add((tmp_path / "q.onnx").read_bytes())
    assert len(files) == 1


def test_bias_correction_knows_that_padding_is_zero():
    # On a 2x2 image, 21 of a 5x5 kernel's 25 taps lie in the padding. All weights but one round down by 0.4.
    w = np.full((1, 4, 5, 5), 0.4, np.float32)
    w[0, 0, 0, 0] = 127
    model = parse_model("(float[N, 4, 2, 2] x) => (float[] y) { y = Conv<pads = [2, 2, 2, 2]>(x, w) }", w=w)
    x = 10 + normal(4, 4, 2, 2)
    quantized = vtakit.quantize(model, x, round_nearest=True, min_snr=0)
    assert np.mean(onnx_runtime(quantized.onnx, x)[0]) == pytest.approx(
        np.mean(onnx_runtime(model, x)[0]), rel=0.02
    )


@needs_shared
@pytest.mark.parametrize(
    "name", ["boxes_and_scores", "log_mel_front_end", "masked_logit", "nan_in_padded_rows", "output_offset"]
)
def test_the_shared_cases_keep_17_db(name):
    folder = SHARED / "cases" / name
    inputs, samples, expected = (
        [np.load(path) for path in sorted(folder.glob(f"{kind}_*.npy"))]
        for kind in ("input", "calibrate", "expected")
    )
    unseen = slice(0 if samples else len(inputs[0]) // 2, None)
    model = vtakit.Model(folder / "model.onnx")
    names = [port.name for port in model.inputs]
    samples = samples or [x[: unseen.start] for x in inputs]
    quantized = vtakit.quantize(model, dict(zip(names, samples, strict=True)))
    result = vtakit.run(quantized, {name: x[unseen] for name, x in zip(names, inputs, strict=True)})
    assert result.report["macs"]["accelerator"] > 0
    for output, wanted in zip(result.outputs, expected, strict=True):
        assert snr_db(output, wanted[unseen]) >= 17
