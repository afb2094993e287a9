"""What Python saves does not replace a file that it was made from."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import normal, small_cnn

import vtakit


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(small_cnn(), "cnn.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    np.save("x.npy", normal(4, 3, 8, 8))


def test_the_model_its_external_data_and_its_samples_are_kept():
    quantized = vtakit.quantize("cnn.onnx", "x.npy")
    for made in quantized, vtakit.compile(quantized):
        for name in "cnn.onnx", "weights", "x.npy":
            before = Path(name).read_bytes()
            with pytest.raises(vtakit.Error, match="which it also reads"):
                made.save(name)
            assert Path(name).read_bytes() == before


def test_a_module_may_be_saved_over_the_file_that_it_was_loaded_from():
    module = vtakit.compile("cnn.onnx")
    module.save("m.vta")
    vtakit.load("m.vta").save("m.vta")
    assert vtakit.load("m.vta").report["milliseconds"] == module.report["milliseconds"]
