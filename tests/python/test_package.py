"""Configs, modules, arrays and errors as Python sees them."""

import json
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import PROGRAM, command, identity, normal, parse_model, small_cnn

import vtakit

X = normal(4, 3, 8, 8)


@pytest.fixture(scope="module")
def quantized():
    return vtakit.quantize(small_cnn(), X)


def test_a_config_takes_changes_and_survives_pickling():
    config = vtakit.Config("classic", log_block=np.int64(5), extensions=["lookup"])
    assert (config.batch, config.block_in, config.block_out) == (1, 32, 32)
    assert config.depth(vtakit.Memory.WGT) == 2**18 // (32 * 32)
    assert (
        config
        == vtakit.Config({"LOG_BLOCK": 5, "EXTENSIONS": ["lookup"]})
        == pickle.loads(pickle.dumps(config))
    )
    assert config != vtakit.Config("classic")
    with pytest.raises(vtakit.Error, match="log_blok.*LOG_BLOCK"):
        vtakit.Config(log_blok=5)


def test_a_module_and_its_report_equal_the_commands(quantized, tmp_path):
    quantized.save(tmp_path / "int8.onnx")
    command(
        "compile",
        tmp_path / "int8.onnx",
        "--config",
        "classic",
        "-o",
        tmp_path / "a.vta",
        "--report",
        tmp_path / "r.json",
    )
    module = vtakit.compile(quantized, "classic")
    module.save(tmp_path / "b.vta")
    assert (tmp_path / "a.vta").read_bytes() == (tmp_path / "b.vta").read_bytes()
    assert module.report | {"seconds": 0} == json.loads((tmp_path / "r.json").read_text()) | {"seconds": 0}
    assert vtakit.load(tmp_path / "a.vta").inputs == [("x", "float32", (1, 3, 8, 8))]


def test_a_boards_name_brings_its_host(quantized, tmp_path):
    quantized.save(tmp_path / "int8.onnx")
    command("compile", tmp_path / "int8.onnx", "--config=zcu104", "-o", tmp_path / "a.vta")
    times = vtakit.load(tmp_path / "a.vta").report["milliseconds"]
    assert vtakit.compile(quantized, "zcu104").report["milliseconds"] == times


def test_an_error_carries_the_commands_message(tmp_path):
    (tmp_path / "page.onnx").write_text("<html>")
    with pytest.raises(vtakit.Error, match="HTML page") as error:
        vtakit.compile(tmp_path / "page.onnx")
    assert command("inspect", tmp_path / "page.onnx", status=1) == f"vtakit: {error.value}\n"


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", ">f4"])
def test_arrays_of_any_type_and_order_come_back_whole(dtype):
    x = np.arange(24).reshape(4, 6).astype(dtype).T[::2]
    model = identity([3, 4], onnx.helper.np_dtype_to_tensor_dtype(np.dtype(x.dtype.name)))
    (y,) = vtakit.run(model, x).outputs
    assert y.dtype.name == x.dtype.name
    np.testing.assert_array_equal(y, x)


def test_inputs_go_by_name_or_in_order():
    module = vtakit.compile(
        parse_model("(float[N] a, float[N] b) => (float[N] y) { y = Sub(a, b) }"), shapes={"a": [2]}
    )
    a, b = np.float32([5, 7]), np.float32([1, 2])
    for inputs in ([a, b], {"b": b, "a": a}):
        assert module.run(inputs).outputs[0].tolist() == [4, 5]
    with pytest.raises(vtakit.Error, match="takes 2 inputs"):
        module.run(a)
    with pytest.raises(vtakit.Error, match="complex64 is not supported"):
        module.run([a, b * 1j])


def test_pins_and_devices_are_heeded(quantized):
    layers = vtakit.compile(quantized, pins={"first": "cpu"}).report["layers"]
    assert [layer["device"] for layer in layers if layer["macs"]] == ["cpu", "vta", "vta"]
    assert vtakit.run(quantized, X, device="cpu").report["launches"] == 0
    assert vtakit.run(identity([1]), X[0, 0, 0, :1], device="cuda").outputs == [X[0, 0, 0, :1]]
    with pytest.raises(vtakit.Error, match="accelerator=False"):
        vtakit.compile(quantized).run(X, device="cpu")


def test_a_boards_name_reaches_its_driver(quantized):
    module = vtakit.compile(quantized)
    with pytest.raises(vtakit.Error, match=r"cannot read missing\.dtbo"):
        module.run(X, device="uio:missing.dtbo")
    has_xrt = (Path(PROGRAM).parents[1] / "lib/libvtakit_xrt.so").exists()
    with pytest.raises(vtakit.Error, match=r"cannot read missing\.xclbin" if has_xrt else "without XRT"):
        module.run(X, device="xrt:missing.xclbin")


def test_threads_share_a_module(quantized):
    module = vtakit.compile(quantized)
    with ThreadPoolExecutor(4) as pool:
        apart = list(pool.map(lambda sample: module.run(sample).outputs[0], X))
    np.testing.assert_array_equal(np.concatenate(apart), module.run(X).outputs[0])


def test_each_run_of_a_session_equals_a_run_of_its_own(quantized):
    module = vtakit.compile(quantized)
    with module.session(verify=True, threads=2) as session:
        results = [session.run(X[:1]), session.run(X)]
        with pytest.raises(vtakit.Error, match="input 'x'"):
            session.run(X[:, :, :7])
        results.append(session.run(X[1:]))
    for result, samples in zip(results, [X[:1], X, X[1:]], strict=True):
        alone = module.run(samples, verify=True)
        np.testing.assert_array_equal(result.outputs[0], alone.outputs[0])
        assert result.report | {"seconds": 0} == alone.report | {"seconds": 0}


def test_a_session_keeps_its_threads_until_it_is_closed(quantized):
    def threads():
        return set(Path("/proc/self/task").iterdir())

    session = vtakit.compile(quantized).session(threads=3)
    before = threads()
    session.run(X)
    helpers = threads() - before
    session.run(X)
    assert len(helpers) == 2
    assert threads() - before == helpers
    session.close()
    # The kernel lists a thread for a moment after it has been joined.
    deadline = time.monotonic() + 60
    while helpers & threads():
        assert time.monotonic() < deadline


def test_other_threads_run_during_a_call(tmp_path):
    # Reading a model from a pipe ends only if another thread gets to write it.
    script = """if True:
        import os, pathlib, sys, threading, vtakit
        os.mkfifo("pipe")
        writer = threading.Timer(0.2, pathlib.Path("pipe").write_bytes, [sys.stdin.buffer.read()])
        writer.start()
        print(vtakit.Model("pipe").inputs[0].name)
    """
    model = identity([1]).SerializeToString()
    assert (
        subprocess.check_output([sys.executable, "-c", script], input=model, cwd=tmp_path, timeout=120)
        == b"x\n"
    )
