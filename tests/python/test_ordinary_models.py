"""Models as exporters and downloads leave them: linked files, sequences, long loops and long transforms."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import (
    SHARED,
    command,
    needs_shared,
    normal,
    onnx_runtime,
    parse_model,
    relative_error,
    small_cnn,
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(model, *inputs, flags=(), status=0):
    """The outputs; or, where the run must fail, its message."""
    if isinstance(model, onnx.ModelProto):
        onnx.save(model, "m.onnx")
        model = "m.onnx"
    files = [f"input_{k}.npy" for k in range(len(inputs))]
    for file, value in zip(files, inputs, strict=True):
        np.save(file, value)
    text = command("run", model, "-i", *files, "-o", "out", "--threads", "1", *flags, status=status)
    return text if status else [np.load(path) for path in sorted(Path("out").glob("output_*.npy"))]


def assert_like_onnx_runtime(model, *inputs):
    for result, expected in zip(run(model, *inputs), onnx_runtime(model, *inputs), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-6, strict=True)


@pytest.fixture
def cached_model():
    """Laid out as Hugging Face's cache is."""
    snapshot, blobs = Path("repo/snapshots/f00d/onnx"), Path("repo/blobs")
    snapshot.mkdir(parents=True)
    blobs.mkdir()
    onnx.save(
        small_cnn(), snapshot / "model.onnx", save_as_external_data=True, location="data", size_threshold=0
    )
    for name, digest in ("model.onnx", "1a2b"), ("data", "3c4d"):
        (snapshot / name).rename(blobs / digest)
        (snapshot / name).symlink_to(f"../../../blobs/{digest}")
    return snapshot / "model.onnx"


def test_external_data_may_lie_behind_the_links_of_a_cache(cached_model):
    x = normal(1, 3, 8, 8)
    assert relative_error(run(cached_model, x)[0], onnx_runtime(small_cnn(), x)[0]) < 1e-5
    assert "which it also reads" in command("compile", cached_model, "-o", "repo/blobs/3c4d", status=1)


@pytest.mark.parametrize("place", ["private", "repo/private", "repo/blobs/below/private"])
def test_a_link_to_anywhere_else_is_refused(cached_model, place):
    Path(place).parent.mkdir(exist_ok=True)
    Path("repo/blobs/3c4d").rename(place)
    Path("repo/blobs/3c4d").symlink_to(Path(place).absolute())
    assert "leads outside the model's folder" in command("inspect", cached_model, status=1)


def test_a_model_cannot_name_a_blob_that_its_folder_does_not_link_to(cached_model):
    model = onnx.load("repo/blobs/1a2b", format="protobuf", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../../../blobs/3c4d"
    Path("repo/blobs/1a2b").write_bytes(model.SerializeToString())
    assert "lies outside the model's folder" in command("inspect", cached_model, status=1)


POSITIONS = {name: np.int64(value) for name, value in {"first": 0, "second": 1, "last": -1, "two": 2}.items()}


@pytest.mark.parametrize(
    "nodes",
    [
        "s = SplitToSequence<axis = 1>(x, two)  y = SequenceAt(s, last)",
        "s = SplitToSequence<axis = -1>(x, sizes)  y = SequenceAt(s, second)",
        "s = SplitToSequence<keepdims = 0>(x)  y = ConcatFromSequence<axis = -1, new_axis = 1>(s)",
        "s = SplitToSequence(x)  t = SequenceErase(s, second)  y = ConcatFromSequence<axis = 1>(t)",
        "n = Neg(x)  s = SequenceConstruct(x, n)  t = Identity(s)  y = ConcatFromSequence<axis = 0>(t)",
        """e = SequenceEmpty()  n = Neg(x)  a = Abs(x)  s = SequenceInsert(e, x)
           t = SequenceInsert(s, n, first)  u = SequenceInsert(t, a, last)
           y = ConcatFromSequence<axis = 0>(u)""",
        "s = SplitToSequence(x)  n = SequenceLength(s)  f = Cast<to = 1>(n)  y = Mul(x, f)",
        """s = SplitToSequence<keepdims = 0>(x)  n = SequenceLength(s)
           y = Loop(n, yes) <body = body (int64 i, bool go) => (bool on, float[5] row) {
               on = Identity(go)  part = SequenceAt(s, i)  row = Neg(part)
           }>""",
    ],
)
def test_a_sequence_of_known_length_is_its_tensors(nodes):
    text = f"(float[3, 5] x) => (float[?, ?] y) {{ {nodes} }}"
    assert_like_onnx_runtime(parse_model(text, sizes=np.array([1, 4]), yes=True, **POSITIONS), normal(3, 5))


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("s = SplitToSequence(x)  y = Relu(s)", "input 0 is a sequence"),
        ("y = SplitToSequence(x)", "output 0 is a sequence"),
        ("y = SequenceAt(x, first)", "must be a sequence"),
        ("s = SequenceConstruct(x)  y = SequenceAt(s, two)", "position 2 lies outside a sequence of 1"),
        ("s = SplitToSequence(x, first)  y = SequenceAt(s, first)", "must be positive"),
        ("n = NonZero(x)  s = SplitToSequence<axis = 1>(n)  y = SequenceAt(s, first)", "only at run time"),
    ],
)
def test_a_sequence_that_cannot_be_resolved_is_named(nodes, cause):
    model = parse_model(f"(float[3, 5] x) => (float[?, ?] y) {{ {nodes} }}", **POSITIONS)
    assert cause in run(model, normal(3, 5), status=1)


@needs_shared
def test_the_shared_split_to_sequence():
    case = SHARED / "cases/split_to_sequence"
    (result,) = run(case / "model.onnx", np.load(case / "input_0.npy"))
    assert relative_error(result, np.load(case / "expected_0.npy")) < 1e-5


RUNNING_SUM = """total, sums = Scan(zero, {}) <num_scan_inputs = 1,
    body = body (float[16] sum, float[16] row) => (float[16] next, float[16] out) {{
        next = Add(sum, row)  out = Identity(next)
    }}>"""


def test_a_scan_may_be_long():
    # Copying the output in each iteration would move 1.3 TB.
    text = (
        f"(float[200000, 16] x) => (float[16] total, float[200000, 16] sums) {{ {RUNNING_SUM.format('x')} }}"
    )
    x = np.rint(normal(200000, 16))
    total, sums = run(parse_model(text, zero=np.zeros(16, np.float32)), x)
    np.testing.assert_array_equal(sums, np.cumsum(x, axis=0))
    np.testing.assert_array_equal(total, x.sum(axis=0))


def test_a_model_with_scan_outputs_is_quantised():
    text = f"""(float[8, 16] x) => (float[16] total, float[8, 16] sums) {{
        h = MatMul(x, w)  {RUNNING_SUM.format("h")}
    }}"""
    model, x = parse_model(text, zero=np.zeros(16, np.float32), w=normal(16, 16)), normal(8, 16)
    onnx.save(model, "m.onnx")
    np.save("samples.npy", normal(20, 8, 16, seed=1))
    command("quantize", "m.onnx", "--calibrate", "samples.npy", "-o", "q.onnx")
    for sums in run("q.onnx", x)[1], onnx_runtime("q.onnx", x)[1]:
        assert relative_error(sums, onnx_runtime(model, x)[1]) < 0.05


def loop_whose_rows_are(row):
    text = f"""(float[4] x, int64 trips) => (float[4] y, float[?, ?] rows) {{
        y, rows = Loop(trips, yes, x) <
          body = body (int64 i, bool go, float[4] h) => (bool on, float[4] next, float[?] row) {{
            on = Identity(go)  next = Neg(h)  {row}
        }}>
    }}"""
    return parse_model(text, yes=True, zero=np.float32(0))


@pytest.mark.parametrize("trips", [0, 3])
def test_a_loop_stacks_as_many_rows_as_it_takes_trips(trips):
    x = normal(4)
    y, rows = run(loop_whose_rows_are("row = Identity(h)"), x, np.int64(trips))
    np.testing.assert_array_equal(y, x * (-1) ** trips)
    np.testing.assert_array_equal(rows, np.array([x, -x, x])[:trips], strict=True)


def test_rows_that_change_their_shape_are_an_error():
    model = loop_whose_rows_are("keep = Greater(h, zero)  row = Compress(h, keep)")
    assert "changes shape" in run(model, np.float32([1, 1, 1, -1]), np.int64(2), status=1)


def as_complex(parts):
    return parts[..., 0] + 1j * parts[..., 1] if parts.shape[-1] == 2 else parts[..., 0]


def assert_spectrum(parts, expected):
    assert relative_error(as_complex(parts.astype(np.float64)), expected) < 1e-6


# A sum, a power of two of each parity, an even length, a prime, and one that a sum would take hours over.
@pytest.mark.parametrize("length", [7, 64, 128, 400, 197, 300007])
def test_a_dft_of_any_length(length):
    text = f"""(float[2, {length}, 2] x) => (float[?, ?, 2] y, float[?, ?, 2] back) {{
        y = DFT(x)  back = DFT<inverse = 1>(x)
    }}"""
    x = normal(2, length, 2)
    y, back = run(parse_model(text), x)
    assert_spectrum(y, np.fft.fft(as_complex(x.astype(np.float64))))
    assert_spectrum(back, np.fft.ifft(as_complex(x.astype(np.float64))))


@pytest.mark.parametrize("length", [40, 64, 175])
def test_a_one_sided_dft_cuts_or_pads_any_axis(length):
    text = """(float[2, 50, 3, 1] x) => (float[?, ?, ?, 2] y, float[?, ?, ?, 1] back) {
        y = DFT<onesided = 1>(x, length)  back = DFT<onesided = 1, inverse = 1>(y, length)
    }"""
    x = normal(2, 50, 3, 1)
    y, back = run(parse_model(text, length=np.int64(length)), x)
    expected = np.fft.rfft(x[..., 0].astype(np.float64), length, axis=1)
    assert_spectrum(y, expected)
    assert_spectrum(back, np.fft.irfft(expected, length, axis=1))


def test_a_dft_whose_length_only_the_run_knows():
    text = """(float[1, 90, 1] x, bool[90] keep) => (float[1, ?, 2] y) {
        kept = Compress<axis = 1>(x, keep)  y = DFT(kept)
    }"""
    x = normal(1, 90, 1)
    for length in 1, 77:
        (y,) = run(parse_model(text), x, np.arange(90) < length)
        assert_spectrum(y, np.fft.fft(x[:, :length, 0].astype(np.float64)))


@pytest.mark.parametrize("length", [16, 400, 512])
def test_an_stft_transforms_each_windowed_frame(length):
    text = "(float[2, 4000, 1] x) => (float[2, ?, ?, 2] y) { y = STFT(x, step, window) }"
    x, window = normal(2, 4000, 1), np.hanning(length).astype(np.float32)
    (y,) = run(parse_model(text, step=np.int64(160), window=window), x)
    frames = np.lib.stride_tricks.sliding_window_view(x[..., 0].astype(np.float64), length, axis=1)[:, ::160]
    assert_spectrum(y, np.fft.rfft(frames * window))
