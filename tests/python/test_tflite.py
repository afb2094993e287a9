"""TFLite models, against LiteRT's reference kernels. tests/tflite/make_fixtures.py wrote the small ones."""

import json
import re
import struct
import tarfile
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from helpers import ROOT, SHARED, accelerated_share, command, needs_shared, onnx_runtime, relative_error

import vtakit

ARCHIVE = ROOT / "tests/tflite/fixtures.tar.xz"
with tarfile.open(ARCHIVE) as listing:
    NAMES = sorted({name.split("/")[0] for name in listing.getnames()})
STATIC = [name for name in NAMES if re.search(r"int\d+$", name)]
HYBRID = [name for name in NAMES if name.endswith("hybrid")]
FLOAT = [name for name in NAMES if name not in STATIC + HYBRID]


def read_folder(folder):
    def arrays(stem):
        return [np.load(folder / f"{stem}_{k}.npy") for k in range(len(list(folder.glob(f"{stem}_*"))))]

    return SimpleNamespace(model=folder / "model.tflite", inputs=arrays("input"), expected=arrays("expected"))


@pytest.fixture(scope="module")
def fixtures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tflite")
    with tarfile.open(ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    cases = {name: read_folder(folder / name) for name in NAMES}
    for name, case in cases.items():
        case.ports = json.loads((folder / name / "ports.json").read_text())
    return cases


def run(case, **options):
    result = vtakit.run(case.model, case.inputs, **options)
    assert [(y.dtype, y.shape) for y in result.outputs] == [(y.dtype, y.shape) for y in case.expected]
    return result


def errors(outputs, case):
    return [
        relative_error(y.astype(float), e.astype(float)) for y, e in zip(outputs, case.expected, strict=True)
    ]


@pytest.mark.parametrize("name", FLOAT)
def test_float_models_give_litert_s_outputs(fixtures, name):
    case = fixtures[name]
    for k, (y, expected) in enumerate(zip(run(case, device="cpu").outputs, case.expected, strict=True)):
        np.testing.assert_allclose(y, expected, rtol=1e-4, atol=1e-5, err_msg=f"output {k}")


@pytest.mark.parametrize("name", HYBRID)
def test_hybrid_models_differ_only_by_litert_s_rounding_of_activations(fixtures, name):
    assert max(errors(run(fixtures[name], device="cpu").outputs, fixtures[name])) < 0.02


@pytest.mark.parametrize("name", STATIC)
def test_quantised_models_are_offloaded_and_verify(fixtures, name):
    result = run(fixtures[name], verify=True)
    assert accelerated_share(result.report) == 1
    assert max(errors(result.outputs, fixtures[name])) < 0.05


@pytest.mark.parametrize("name", ["cnn_int8", "cnn_int16", "tensorflow1_uint8"])
def test_an_image_network_is_one_launch_with_no_transposes_on_the_host(fixtures, name):
    report = vtakit.compile(fixtures[name].model).report
    assert report["launches"] == 1
    assert "Transpose" not in [layer["op"] for layer in report["layers"]]


@pytest.mark.parametrize("name", ["cnn_uint8", "ssd", "suppression", "other_cells"])
def test_ports_keep_their_names_and_order(fixtures, name):
    module = vtakit.compile(fixtures[name].model.read_bytes())
    assert [port.name for port in module.inputs] == fixtures[name].ports["inputs"]
    assert [port.name for port in module.outputs] == fixtures[name].ports["outputs"]


@pytest.mark.parametrize(
    "name", ["cnn_float", "cnn_float16", "cnn_hybrid", "embedding_hybrid", "attention_float"]
)
def test_quantising_gives_standard_onnx_that_is_offloaded(fixtures, name):
    case = fixtures[name]
    [x] = case.inputs
    others = np.random.default_rng(0).permutation(np.tile(x.ravel(), 8)).reshape(-1, *x.shape[1:])
    quantized = vtakit.quantize(case.model, others)
    onnx.checker.check_model(onnx.load_from_string(quantized.onnx), full_check=True)
    result = vtakit.run(quantized, x, verify=True)
    assert accelerated_share(result.report) == 1
    assert max(errors(result.outputs, case) + errors(onnx_runtime(quantized.onnx, x), case)) < 0.1


def test_a_model_with_variables_says_that_they_are_reset(fixtures):
    notes = {
        name: " ".join(vtakit.compile(fixtures[name].model).report["notes"])
        for name in ("variables", "sparse")
    }
    assert "initial values" in notes["variables"]
    assert "initial values" not in notes["sparse"]


def test_every_command_takes_the_file(fixtures, tmp_path):
    model = fixtures["cnn_int8"].model
    assert "conv2d" in command("inspect", model)
    command("compile", model, "-o", tmp_path / "m.vta")
    command(
        "run", tmp_path / "m.vta", "--input", model.with_name("input_0.npy"), "--verify", "-o", tmp_path / "y"
    )
    assert errors([np.load(tmp_path / "y/output_0.npy")], fixtures["cnn_int8"])[0] < 0.05
    command(
        "explore", fixtures["dense_int4"].model, "--board", "pynq-z1", "--budget", 2, "-o", tmp_path / "sweep"
    )
    assert (tmp_path / "sweep/results.csv").exists()


def test_each_operator_in_the_manual_is_in_a_fixture(fixtures):
    table = (ROOT / "docs/tflite.md").read_text().split("## Operators")[1].split("\n\n")[1]
    listed = set(re.findall(r"\b[A-Z][A-Z0-9_]{1,}\b|TFLite_\w+", table))
    assert listed == {op for case in fixtures.values() for op in case.ports["operators"]}


def test_all_missing_operators_are_named_with_their_counts(fixtures):
    content = fixtures["ssd"].model.read_bytes()
    renamed = content.replace(b"TFLite_Detection", b"Foreign_Detector", 3).replace(
        b"TFLite_D", b"FlexSsdD", 1
    )
    with pytest.raises(vtakit.Error) as raised:
        vtakit.Model(renamed)
    assert "operator Foreign_Detector_PostProcess (3 nodes)" in str(raised.value)
    assert "operator FlexSsdDetection_PostProcess (1 node)" in str(raised.value)
    assert "without SELECT_TF_OPS" in str(raised.value)


def test_a_file_that_is_cut_anywhere_says_so(fixtures):
    content = fixtures["cnn_int8"].model.read_bytes()
    for length in range(8, len(content), 97):
        with pytest.raises(vtakit.Error, match="cut short"):
            vtakit.Model(content[:length])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (struct.pack("<5i", 4, 8, 3, 3, 3), struct.pack("<5i", 4, 9, 3, 3, 3), "has 216 bytes, but 9x3x3x3"),
        (struct.pack("<5i", 4, 1, 7, 6, 3), struct.pack("<5i", 4, 1, -7, 6, 3), "input 't0' has the shape"),
        (struct.pack("<4i", 3, 0, 2, 3), struct.pack("<4i", 3, 0, 2, 99), "refers to tensor 99, and has 6"),
        (struct.pack("<4i", 3, 0, 2, 3), struct.pack("<4i", 3, 5, 2, 3), "read before anything writes it"),
        (struct.pack("<q", 140), struct.pack("<q", 300), "zero point, 300, is no uint8"),
        (struct.pack("<f", 0.003), struct.pack("<f", np.nan), "its scale is nan"),
    ],
)
def test_damage_is_named(fixtures, old, new, message):
    content = fixtures["tensorflow1_uint8"].model.read_bytes()
    assert content.count(old) == 1
    with pytest.raises(vtakit.Error, match=message):
        vtakit.compile(content.replace(old, new))


def test_a_sparse_tensor_cannot_take_any_amount_of_memory(fixtures):
    content = fixtures["sparse"].model.read_bytes()
    vast = content.replace(struct.pack("<3i", 2, 16, 32), struct.pack("<3i", 2, 1 << 15, 1 << 15))
    with pytest.raises(vtakit.Error, match="past the limit of 256"):
        vtakit.Model(vast)


@needs_shared
@pytest.mark.parametrize(
    ("name", "bound"),
    [
        ("kws_int8", 0.1),
        ("resnet8_int8", 0.1),
        ("person_detect_int8", 0.1),
        ("mobilenetv1_uint8", 0.25),
        ("resnet8_f32", 0.001),
        ("lstm_f32", 0.001),
    ],
)
def test_public_models_are_within_their_bounds(name, bound):
    case = read_folder(SHARED / f"formats/tflite_{name}")
    result = run(case, verify=True)
    assert max(errors(result.outputs, case)) < bound
    if name.endswith("int8"):
        assert (accelerated_share(result.report), result.report["launches"]) == (1, 1)


@needs_shared
def test_deeplab_gives_litert_s_classes():
    case = read_folder(SHARED / "formats/tflite_deeplab_uint8")
    result = run(case, verify=True)
    assert np.mean(result.outputs[0] == case.expected[0]) > 0.98
    assert accelerated_share(result.report) == 1
