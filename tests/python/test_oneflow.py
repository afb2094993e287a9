"""Graphs that OneFlow saved, against its own outputs. tests/oneflow/make_fixtures.py wrote both."""

import shutil
import sys
import tarfile
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, accelerated_share, command, onnx_runtime, relative_error

import vtakit


@pytest.fixture
def unpack(tmp_path):
    def unpack(name):
        with tarfile.open(ROOT / f"tests/oneflow/fixtures/{name}.tar.xz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(tmp_path)
        return tmp_path / name

    return unpack


@pytest.mark.parametrize("name", ["alexnet", "mobilenetv2", "resnet50", "srgan", "yolov3", "operators"])
def test_outputs_match_oneflow(unpack, name):
    folder = unpack(name)
    outputs = vtakit.run(folder / "model", folder / "input_0.npy", device="cpu").outputs
    assert len(outputs) == len(list(folder.glob("expected_*.npy")))
    errors = [
        relative_error(output, np.load(folder / f"expected_{k}.npy")) for k, output in enumerate(outputs)
    ]
    print(f"{name}: {max(errors):.1e}")
    assert max(errors) < 0.001, errors


@pytest.mark.parametrize("name", ["alexnet", "srgan"])
def test_a_saved_graph_is_quantised_and_runs_on_the_accelerator(unpack, name):
    folder = unpack(name)
    x, expected = np.load(folder / "input_0.npy"), np.load(folder / "expected_0.npy")
    quantized = vtakit.quantize(folder / "model", x)
    result = vtakit.run(quantized, x, verify=True)
    assert accelerated_share(result.report) > 0.99
    assert relative_error(result.outputs[0], expected) < 0.1
    assert relative_error(onnx_runtime(quantized.onnx, x)[0], expected) < 0.1


def test_commands_take_the_folder(unpack):
    folder = unpack("alexnet")
    assert "model.0-conv2d-0" in command("inspect", folder / "model")
    command(
        "compile", folder / "model/model.mlir", "-o", folder / "m.vta", "--calibrate", folder / "input_0.npy"
    )
    assert accelerated_share(vtakit.load(folder / "m.vta").report) > 0.99


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("model.mlir", lambda text: text[: len(text) // 2], "cut short|expected"),
        (
            "model.mlir",
            lambda text: text.replace(b".relu", b".celu").replace(b".matmul", b".dot"),
            "supported: celu, dot",
        ),
        ("model.mlir", lambda text: text.replace(b".relu", b".dropout"), r"call eval\(\)"),
        (
            "model.mlir",
            lambda text: text.replace(b"channels_first", b"channels_last"),
            r"line \d+, conv2d: only",
        ),
        (
            "model.mlir",
            lambda text: text.replace(b'"model.0.bias"', b'"../model.0.bias"'),
            "outside the folder",
        ),
        ("model.mlir", lambda text: text.replace(b"<1x3x127", b"<?x3x127"), "line 3: .* size '\\?'"),
        (
            "model.0.bias/out",
            lambda content: content[:-4],
            r"model.0.bias/out has 12 bytes, but float32\[4\] takes 16",
        ),
        (
            "model.0.bias/meta",
            lambda text: text.replace(b"4", b"5"),
            "meta gives the shape 5, but the graph has 4",
        ),
    ],
)
def test_a_damaged_folder_is_refused_with_the_cause(unpack, file, damage, message):
    path = unpack("alexnet") / "model" / file
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(vtakit.Error, match=message):
        vtakit.Model(next(parent for parent in path.parents if parent.name == "model"))


def test_a_folder_without_a_graph_is_refused(tmp_path):
    with pytest.raises(vtakit.Error, match="a folder without model.mlir"):
        vtakit.Model(tmp_path)


def test_a_live_graph_is_read_from_what_it_saves(unpack, monkeypatch):
    """With a test double for OneFlow, whose only wheels are for an older Python than CI's."""
    folder = unpack("alexnet")

    class Graph:
        is_compiled = False

    double = SimpleNamespace(
        nn=SimpleNamespace(Graph=Graph), save=lambda _, path: shutil.copytree(folder / "model", path)
    )
    monkeypatch.setitem(sys.modules, "oneflow", double)
    graph = Graph()
    with pytest.raises(vtakit.Error, match="wrap the module"):
        vtakit.from_oneflow(object())
    with pytest.raises(vtakit.Error, match="call it once"):
        vtakit.from_oneflow(graph)
    graph.is_compiled = True
    result = vtakit.run(vtakit.from_oneflow(graph), folder / "input_0.npy", device="cpu")
    assert relative_error(result.outputs[0], np.load(folder / "expected_0.npy")) < 0.001


def test_a_live_graph_matches_oneflow():
    flow = pytest.importorskip("oneflow")

    class Inference(flow.nn.Graph):
        def __init__(self):
            super().__init__()
            self.conv = flow.nn.Conv2d(3, 4, 3)

        def build(self, x, y):
            return y - self.conv(x)

    graph, inputs = Inference(), [flow.randn(1, 3, 8, 8), flow.randn(1, 4, 6, 6)]
    with pytest.raises(vtakit.Error, match="call it once"):
        vtakit.from_oneflow(graph)
    expected = graph(*inputs).numpy()
    result = vtakit.run(vtakit.from_oneflow(graph), [each.numpy() for each in inputs])
    assert relative_error(result.outputs[0], expected) < 0.001
