"""Other quantisers' ONNX files, against the results of their own executors."""

import numpy as np
import pytest
from helpers import SHARED, accelerated_share, needs_shared, relative_error

import vtakit

pytestmark = needs_shared


def run(name, quantise=False):
    """The offloaded share, and the error."""
    folder = SHARED / "formats" / name
    x, model = np.load(folder / "input_0.npy"), folder / "model.onnx"
    result = vtakit.run(vtakit.quantize(model, x) if quantise else model, x, verify=True)
    expected = np.load(folder / "expected_0.npy").astype(np.float32)
    return accelerated_share(result.report), relative_error(result.outputs[0].astype(np.float32), expected)


@pytest.mark.parametrize(
    "name",
    [
        "qonnx_espcn_4bit",
        "qonnx_tfc_2w2a",
        "resnet8_inputs_only",
        "resnet8_int16_activations",
        "resnet8_int4_weights",
    ],
)
def test_a_statically_quantised_file_is_offloaded(name):
    share, error = run(name)
    assert share >= 0.95
    assert error <= 0.1


@pytest.mark.parametrize(
    ("name", "bound"),
    [
        ("mlp_matmul_nbits", 0.001),
        ("resnet8_dynamic", 0.1),
        ("resnet8_float16", 0.01),
        ("resnet8_fused_ops", 0.001),
    ],
)
def test_another_file_runs_as_it_is_and_is_offloaded_once_quantised(name, bound):
    assert run(name)[1] <= bound
    assert run(name, quantise=True)[0] >= 0.95
