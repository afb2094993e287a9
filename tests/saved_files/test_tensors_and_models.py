"""Tensors as NumPy saves them, files given in place of a model, and awkward paths."""

import io
import os
import pickle
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import PROGRAM, ROOT, command, identity, normal, parse_model, small_cnn

EXAMPLE = ROOT / "examples/fashion_mnist"
RUNNER = Path(PROGRAM).with_name("vtakit-run")
X = normal(1, 3, 4, 5)


def npy(array, version=None):
    content = io.BytesIO()
    np.lib.format.write_array(content, array, version)
    return content.getvalue()


def npz(save, *arrays, **named):
    content = io.BytesIO()
    save(content, *arrays, **named)
    return content.getvalue()


def forms_of(x):
    return {
        "fortran.npy": npy(np.asfortranarray(x)),
        "big-endian.npy": npy(x.astype(">f4")),
        "float64.npy": npy(x.astype(np.float64)),
        "version 2.npy": npy(x, (2, 0)),
        "all at once.NPY": npy(np.asfortranarray(x[0], ">f8"), (3, 0)),
        "no batch.npy": npy(x[0]),
        "plain.npz": npz(np.savez, x),
        "with labels.npz": npz(np.savez_compressed, labels=[1], x=np.asfortranarray(x[0], ">f8")),
    }


def run_runner(*words):
    return subprocess.run([RUNNER, *words], capture_output=True, text=True, check=False)


@pytest.fixture
def copier(tmp_path):
    """A module that gives back its input."""
    onnx.save(identity(X.shape), tmp_path / "copier.onnx")
    command("compile", tmp_path / "copier.onnx", "-o", tmp_path / "copier.vta")
    return tmp_path / "copier.vta"


@pytest.mark.parametrize("start", [(PROGRAM, "run"), (RUNNER,)], ids=["vtakit", "vtakit-run"])
def test_inputs_in_every_form_hold_the_same_values(start, copier, tmp_path):
    for name, content in forms_of(X).items():
        (tmp_path / name).write_bytes(content)
        output = tmp_path / f"from {name}"
        subprocess.run([*start, copier, "--input", tmp_path / name, "--output", output], check=True)
        np.testing.assert_array_equal(np.load(output / "output_0.npy"), X, name, strict=True)


def test_calibration_data_in_every_form_gives_the_same_model(tmp_path):
    onnx.save(small_cnn(), tmp_path / "float.onnx")
    x = normal(1, 3, 8, 8)
    models = set()
    for name, content in {"plain.npy": npy(x), **forms_of(x)}.items():
        folder = tmp_path / f"only {name}"
        folder.mkdir()
        (folder / name).write_bytes(content)
        command("quantize", tmp_path / "float.onnx", "--calibrate", folder, "-o", folder / "int8.onnx")
        models.add((folder / "int8.onnx").read_bytes())
    assert len(models) == 1


def test_labels_in_every_form_give_the_same_accuracy(tmp_path):
    onnx.save(identity([1, 3]), tmp_path / "m.onnx")
    scores = np.eye(3, dtype=np.float32)[[2, 0, 1, 1]]
    labels = np.array([2, 0, 1, 0])
    np.save(tmp_path / "scores.npy", scores)
    for content in (
        npy(labels.astype(">i2"), (3, 0)),
        npy(labels.astype(np.float64)[:, None]),
        npz(np.savez_compressed, x=scores, labels=labels),
    ):
        (tmp_path / "labels").write_bytes(content)
        flags = "--input", tmp_path / "scores.npy", "--labels", tmp_path / "labels"
        assert "3 of 4" in command("run", tmp_path / "m.onnx", *flags)


def test_channels_last_gets_the_transpose(copier, tmp_path):
    path = tmp_path / "nhwc.npy"
    np.save(path, X.transpose(0, 2, 3, 1))
    model = copier.with_suffix(".onnx")
    for message in (
        command("run", model, "--input", path, status=1),
        command("quantize", model, "--calibrate", path, "-o", tmp_path / "int8.onnx", status=1),
        run_runner(copier, "--input", path).stderr,
    ):
        assert str(path) in message
        assert "NCHW is wanted: save x.transpose(0, 3, 1, 2)" in message


def checkpoint():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}, 2))
    return content.getvalue()


STAND_INS = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n",
    "HTML page": b"\xef\xbb\xbf" + b"\r\n" * 200 + b"<!doctype html><title>model.onnx</title>",
    "XML file": b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
    "file is empty": b"",
}
OTHER_MODELS = [
    ("TFLite model is cut short", b"\x1c\0\0\0TFL3" + bytes(8)),
    ("PyTorch", checkpoint()),
    ("PyTorch", pickle.dumps({}, 5)),
]


@pytest.mark.parametrize(
    ("kind", "content"), [*STAND_INS.items(), *OTHER_MODELS], ids=lambda value: repr(value)[:16]
)
def test_every_command_names_what_was_given_for_a_model(kind, content, tmp_path):
    model = tmp_path / "model.onnx"
    model.write_bytes(content)
    images, output = EXAMPLE / "images.npy", tmp_path / "output"
    for name, *flags in (
        ("run", "--input", images, "-o", output),
        ("compile", "-o", output),
        ("quantize", "--calibrate", images, "-o", output),
        ("explore", "--board", "pynq-z1", "-o", output),
        ("inspect",),
    ):
        message = command(name, model, *flags, status=1)
        assert str(model) in message
        assert kind in message
    assert not output.exists()


@pytest.mark.parametrize("kind", STAND_INS)
def test_a_stand_in_for_any_other_file_is_named_too(kind, copier, tmp_path):
    for name in "x.vta", "x.npy", "x.png", "x.json":
        (tmp_path / name).write_bytes(STAND_INS[kind])
    assert kind in command("inspect", tmp_path / "x.vta", status=1)
    assert kind in command("config", tmp_path / "x.json", status=1)
    assert kind in command("run", copier, "--input", tmp_path / "x.npy", status=1)
    assert kind in command("run", copier, "--input", tmp_path / "x.png", status=1)
    assert kind in run_runner(copier, "--input", tmp_path / "x.npy").stderr


@pytest.mark.parametrize("name", ["мои 模型 'a' \"b\" x=$HOME `c`; {} %s,[1]*", os.fsdecode(b"caf\xe9")])
def test_a_path_may_hold_anything(name, tmp_path):
    folder = tmp_path / name
    folder.mkdir()

    def run(*words):
        words = [PROGRAM, *(word.replace("@", f"{name}/{name}") for word in words)]
        environment = os.environ | {"TMPDIR": str(folder)}
        subprocess.run(words, cwd=tmp_path, env=environment, check=True, stdout=subprocess.DEVNULL)

    (folder / f"{name}.onnx").write_bytes((EXAMPLE / "float.onnx").read_bytes())
    np.save(folder / f"{name}.npy", np.load(EXAMPLE / "images.npy")[:4])
    (folder / f"{name}.json").write_text('{"LOG_BLOCK": 3}')
    run("quantize", "@.onnx", "--calibrate", "@.npy", "-o", "@.int8", "--report", "@.noise")
    run("compile", "@.int8", "--config", "@.json", "-o", "@.vta", "--report", "@.html", "--trace", "@.trace")
    run("run", "@.vta", "--input", "@.npy", "--output", "@.out", "--report", "@.report")
    run("explore", "@.int8", "--space", "@.json", "-o", "@.sweep")
    run("board", "project", "pynq-z1", "--config", "@.sweep/best.json", "-o", "@.project")
    assert np.load(folder / f"{name}.out/output_0.npy").shape == (4, 10)
    assert '"LOG_BLOCK_IN": 3' in (folder / f"{name}.project/config.json").read_text()
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("start", [(PROGRAM, "run"), (RUNNER,)], ids=["vtakit", "vtakit-run"])
def test_an_archive_is_bound_by_name_or_refused(start, tmp_path):
    onnx.save(parse_model("(float[1] a, float[1] b) => (float[1] y) { y = Sub(a, b) }"), tmp_path / "m.onnx")
    command("compile", tmp_path / "m.onnx", "-o", tmp_path / "m.vta")

    def run(*arrays, **named):
        np.savez(tmp_path / "x.npz", *arrays, **named)
        words = [*start, tmp_path / "m.vta", "--input", tmp_path / "x.npz", "--output", tmp_path / "out"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        return done.stderr or np.load(tmp_path / "out/output_0.npy").tolist()

    assert run(labels=[0], b=[1.0], a=[5.0]) == run([5.0], [1.0]) == [4]
    assert "holds 'second', 'first', and none is called 'a', 'b'" in run(second=[1.0], first=[5.0])
    assert "takes 2 inputs" in run(a=[5.0], other=[1.0])


def test_calibration_does_not_give_one_array_to_two_inputs(tmp_path):
    model = parse_model(
        "(float[1, 4] a, float[1, 4] b) => (float[] y) { s = Add(a, b) y = MatMul(s, w) }", w=normal(4, 4)
    )
    onnx.save(model, tmp_path / "m.onnx")
    np.savez(tmp_path / "a.npz", a=normal(8, 4))
    flags = "--calibrate", tmp_path / "a.npz", "-o", tmp_path / "int8.onnx"
    assert "takes 2 inputs" in command("quantize", tmp_path / "m.onnx", *flags, status=1)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_in_the_form_of_those_over_2_gib_is_read(save, copier, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 64)
    save(tmp_path / "x.npz", labels=np.arange(99), x=X)
    assert b"PK\6\6" in (tmp_path / "x.npz").read_bytes()
    command("run", copier, "--input", tmp_path / "x.npz", "--output", tmp_path / "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out/output_0.npy"), X)
