"""`vtakit quantize`, and the shortcuts of `run` and `compile` for calibration data and images."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from helpers import PROGRAM, accelerated_share, command, identity, normal, parse_model, small_cnn
from PIL import Image

import vtakit

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3), np.uint8)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(small_cnn(), "float.onnx")
    np.save("x.npy", normal(4, 3, 8, 8))
    (tmp_path / "photos/more").mkdir(parents=True)
    for name, pixels in zip(["a.png", "b.PNG", "more/c.png"], PIXELS, strict=True):
        Image.fromarray(pixels).save(f"photos/{name}")
    (tmp_path / "photos/labels.txt").write_text("not a sample")


def as_seen(shape, *flags):
    """The tensor that a model with an input of this shape gets."""
    onnx.save(identity(shape), "identity.onnx")
    command("run", "identity.onnx", "-o", "out", "--input", *flags)
    return np.load("out/output_0.npy")


def test_quantize_prints_the_layers_worst_first(tmp_path):
    text = command("quantize", "float.onnx", "--calibrate", "x.npy", "-o", "int8.onnx", "--report", "r.json")
    names = [layer["name"] for layer in json.loads((tmp_path / "r.json").read_text())["layers"]]
    assert [line.split()[0] for line in text.splitlines() if line and line.split()[0] in names] == names
    assert sorted(names) == ["first", "mean", "scores", "second"]
    assert (tmp_path / "int8.onnx").read_bytes() == vtakit.quantize("float.onnx", np.load("x.npy")).onnx


def test_the_shortcut_equals_the_two_steps(tmp_path):
    flags = ["--calibrate", "photos", "--mean", "128", "--std", "64", "--method", "minmax"]
    command("quantize", "float.onnx", *flags, "-o", "int8.onnx")
    command("compile", "int8.onnx", "-o", "two.vta")
    command("compile", "float.onnx", *flags, "-o", "one.vta")
    assert (tmp_path / "one.vta").read_bytes() == (tmp_path / "two.vta").read_bytes()
    command("run", "float.onnx", *flags, "--input", "photos", "--verify", "--report", "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    assert (accelerated_share(report), report["samples"]) == (1, 3)


def test_images_are_normalised_and_laid_out_as_the_model_wants():
    expected = (PIXELS[..., ::-1] - np.array([1, 2, 3])) / [2, 4, 8]
    flags = ["--mean", "1,2,3", "--std", "2,4,8", "--bgr"]
    np.testing.assert_array_equal(as_seen([1, 8, 8, 3], "photos", *flags), expected)
    np.save("pixels.npy", PIXELS)
    np.testing.assert_array_equal(as_seen([1, 3, 8, 8], "pixels.npy", *flags), expected.transpose(0, 3, 1, 2))


def test_images_are_resized_and_cropped_as_pillow_does():
    y, x = np.mgrid[:64, :96]
    Image.fromarray(np.uint8(128 + 100 * np.sin(y / 9) * np.cos(x / 7))).save("wave.jpg")
    picture = Image.open("wave.jpg")
    stretched = picture.resize((16, 16), Image.Resampling.BILINEAR)
    cropped = picture.resize((48, 32), Image.Resampling.BILINEAR).crop((16, 8, 32, 24))
    inside = np.s_[1:-1, 1:-1]  # The two extend a border differently.
    np.testing.assert_allclose(
        as_seen([1, 1, 16, 16], "wave.jpg")[0, 0][inside], np.array(stretched)[inside], atol=2
    )
    np.testing.assert_allclose(as_seen([1, 1, 16, 16], "wave.jpg", "--resize", "32")[0, 0], cropped, atol=2)
    assert as_seen([1, 3, "H", "W"], "wave.jpg", "--resize", "10x20").shape == (1, 3, 10, 20)


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="AddressSanitizer keeps freed memory")
def test_a_large_file_is_streamed(tmp_path):
    onnx.save(
        parse_model("(float[1, 4, 64, 64] x) => (float[] y) { y = Conv(x, w) }", w=normal(1, 4, 1, 1)),
        "wide.onnx",
    )
    samples = normal(1024, 4, 64, 64)
    samples[-1] *= 2
    np.save("one.npy", samples[:1])
    np.save("many.npy", samples)
    # A small process in between, since a child's peak starts from its parent's.
    measure = (
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    )

    def peak_kib(data):
        words = [
            sys.executable,
            "-c",
            measure,
            PROGRAM,
            "quantize",
            "wide.onnx",
            "--calibrate",
            data,
            "-o",
            "q.onnx",
        ]
        return int(subprocess.check_output(words).split()[-1])

    assert -peak_kib("one.npy") + peak_kib("many.npy") < (tmp_path / "many.npy").stat().st_size / 1024 / 4
    assert (tmp_path / "q.onnx").read_bytes() == vtakit.quantize("wide.onnx", np.load("many.npy")).onnx


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("", 2, "--calibrate is required"),
        ("--calibrate nothing", 1, "nothing: the folder is empty"),
        ("--calibrate empty.npy", 1, "empty.npy: the file is empty"),
        ("--calibrate missing.npy", 1, "missing.npy"),
        ("--calibrate x.npy nan.npy", 1, "nan.npy: the calibration data for input 'x' holds NaN"),
        ("--calibrate photos cut.png", 1, "cut.png: the image is damaged"),
        ("--calibrate photos --resize 4", 1, "smaller than the 8x8 of input 'x'"),
        ("--calibrate photos --resize big", 2, "write --resize 256"),
        ("--calibrate photos --mean 1,2", 1, "1 value, or 3"),
        ("--calibrate photos --std 0.229,0.224,0.225", 1, "multiply figures for 0 to 1 by 255"),
        ("--calibrate x.npy --method entropy", 2, "minmax, percentile, mse"),
        ("--calibrate x.npy --method percentile --percentile 101", 1, "at most 100"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_old_file(tmp_path, flags, status, message):
    (tmp_path / "nothing").mkdir()
    (tmp_path / "empty.npy").touch()
    (tmp_path / "cut.png").write_bytes((tmp_path / "photos/a.png").read_bytes()[:100])
    np.save("nan.npy", np.full((3, 8, 8), np.nan))
    (tmp_path / "out.onnx").write_text("old")
    assert message in command("quantize", "float.onnx", "-o", "out.onnx", *flags.split(), status=status)
    assert (tmp_path / "out.onnx").read_text() == "old"


def test_quantize_does_not_replace_the_float_model():
    assert "would replace" in command(
        "quantize", "float.onnx", "--calibrate", "x.npy", "-o", "./float.onnx", status=1
    )


def test_flags_for_quantising_need_data():
    assert "need --calibrate" in command("run", "float.onnx", "--input", "x.npy", "--per-tensor", status=2)


def test_quantising_keeps_the_metadata():
    model = small_cnn()
    facts = {"producer_name": "torch", "producer_version": "2.9", "domain": "org.example", "model_version": 7}
    facts["doc_string"] = "Tells ten things apart."
    for name, value in facts.items():
        setattr(model, name, value)
    model.graph.name, model.graph.doc_string, model.graph.input[0].doc_string = "net", "Two layers.", "RGB"
    onnx.helper.set_model_props(model, {"names": "{0: 'cat'}", "licence": "MIT"})
    onnx.save(model, "float.onnx")
    command("quantize", "float.onnx", "--calibrate", "x.npy", "-o", "int8.onnx")
    kept = onnx.load("int8.onnx")
    assert {name: getattr(kept, name) for name in facts} == facts
    assert (kept.graph.name, kept.graph.doc_string, kept.graph.input[0].doc_string) == (
        "net",
        "Two layers.",
        "RGB",
    )
    assert {each.key: each.value for each in kept.metadata_props} == {"names": "{0: 'cat'}", "licence": "MIT"}


def test_python_reads_pictures_and_labels_as_the_command_does():
    images = vtakit.Images(mean=128, std=64)
    quantized = vtakit.quantize("float.onnx", "photos", images=images)
    normalised = np.float32((PIXELS - 128.0) / 64).transpose(0, 3, 1, 2)
    scores = vtakit.run(quantized, normalised).outputs[0]
    labels = np.argsort(-scores, kind="stable")[[0, 1, 2], [0, 4, 5]]
    np.savetxt("y.txt", labels)
    module = vtakit.compile(quantized)
    for result in module.run("photos", labels="y.txt"), vtakit.run(quantized, "photos", labels=list(labels)):
        np.testing.assert_array_equal(result.outputs[0], scores)
        assert (result.report["accuracy"], result.report["accuracy_top5"]) == (1 / 3, 2 / 3)
        assert [str(file) for file in result.files] == ["photos/a.png", "photos/b.PNG", "photos/more/c.png"]
    with pytest.raises(vtakit.Error, match="class folders"):
        module.run("photos", labels="folders")
    with pytest.raises(vtakit.Error, match="no effect"):
        module.run(normalised, images=images)
