"""Models with Q/DQ only ahead of their products, as TensorRT's tools and PT2E write them."""

import re

import numpy as np
import pytest
from helpers import ROOT, accelerated_share, normal, onnx_runtime, parse_model, relative_error

import vtakit

X = normal(4, 16, 8, 8)


def inputs_only(body, step=0.03, shape="N, C, H, W"):
    """`conv(x)` is a convolution with a float bias and result. The body's `end` is rounded to `step`."""
    constants = {"zero": np.int8(0), "x_step": np.float32(0.03), "step": np.float32(step)}

    def convolution(match):
        k, name, source = len(constants), match[1], match[2]
        constants[f"w{k}"] = np.clip(normal(16, 16, 3, 3, seed=k) * 40, -127, 127).astype(np.int8)
        constants[f"s{k}"] = (1 + np.abs(normal(16, seed=k))) / 1000
        constants[f"b{k}"] = normal(16, seed=k) / 4
        return f"""real{k} = DequantizeLinear<axis = 0>(w{k}, s{k})
            {name} = Conv<pads = [1, 1, 1, 1]>({source}, real{k}, b{k})"""

    body = re.sub(r"(\w+) = conv\((\w+)\)", convolution, body)
    text = f"""(float[N, 16, 8, 8] image) => (float[{shape}] y) {{
        q = QuantizeLinear(image, x_step, zero)  x = DequantizeLinear(q, x_step, zero)
        {body}
        r = QuantizeLinear(end, step, zero)  y = DequantizeLinear(r, step, zero) }}"""
    return parse_model(text, **constants, gain=1 + normal(16) / 4)


BODIES = {
    "two products": "a = conv(x)  b = conv(x)  sum = Add(a, b)  end = Relu(sum)",
    "three products": "a = conv(x)  b = conv(x)  c = conv(x)  ab = Add(a, b)  end = Sub(ab, c)",
    "a float shortcut": """a = conv(x)  skip = Relu(a)
        p = QuantizeLinear(skip, x_step, zero)  inner = DequantizeLinear(p, x_step, zero)
        b = conv(inner)  end = Add(b, skip)""",
    "a mean": "a = conv(x)  sum = Add(a, x)  b = Relu(sum)  end = GlobalAveragePool(b)",
    "silu": "a = conv(x)  gate = Sigmoid(a)  end = Mul(a, gate)",
    "silu and a shortcut": "a = conv(x)  gate = Sigmoid(a)  b = Mul(a, gate)  end = Add(x, b)",
    "a batch norm after the sum": """a = conv(x)  sum = Add(a, x)  size = Abs(gain)
        end = BatchNormalization(sum, gain, gain, gain, size)""",
    "a pixel shuffle": "a = conv(x)  b = DepthToSpace<blocksize = 2>(a)  end = Relu(b)",
}


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("config", ["classic", "modern"])
def test_a_block_is_offloaded_whole_and_its_result_moves_by_a_step_at_most(name, config):
    model = inputs_only(BODIES[name])
    result = vtakit.run(model, X, config, verify=True)
    assert accelerated_share(result.report) == 1
    steps = np.rint(np.abs(result.outputs[0] - onnx_runtime(model, X)[0]) / 0.03)
    assert steps.max() <= 1
    assert steps.mean() < 0.1


def test_the_largest_sums_that_the_weights_allow_still_cancel():
    model = inputs_only("a = conv(x)  b = conv(x)  end = Sub(a, b)")
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    tensors["w6"].raw_data, tensors["s6"].raw_data = tensors["w3"].raw_data, tensors["s3"].raw_data
    signs = np.sign(np.frombuffer(tensors["w3"].raw_data, np.int8).reshape(16, 16, 3, 3))
    x = np.pad(9 * signs, [(0, 0), (0, 0), (2, 3), (2, 3)]).astype(np.float32)
    result = vtakit.run(model, x, verify=True)
    assert accelerated_share(result.report) == 1
    assert np.abs(result.outputs[0] - onnx_runtime(model, x)[0]).max() < 0.031


def test_a_rounding_that_is_finer_than_16_bits_can_serve_stays_on_the_cpu():
    model = inputs_only(BODIES["two products"], step=1e-4)
    result = vtakit.run(model, X / 50)
    assert accelerated_share(result.report) == 0
    assert np.abs(result.outputs[0] - onnx_runtime(model, X / 50)[0]).max() < 1.1e-4


def test_what_stays_on_the_cpu_gets_no_rounding_of_its_own():
    model = inputs_only(BODIES["two products"])
    pinned = vtakit.run(model, X, pins={"*": "cpu"}).outputs[0]
    np.testing.assert_array_equal(pinned, vtakit.run(model, X, device="cpu").outputs[0])


@pytest.mark.parametrize("config", ["classic", "modern"])
def test_what_pt2e_exports_gives_what_pytorch_computes(config):
    data = np.load(ROOT / "tests/formats/fixtures/pt2e.npz")
    result = vtakit.run(ROOT / "tests/formats/fixtures/pt2e.onnx", data["x"], config, verify=True)
    assert accelerated_share(result.report) > 0.99
    assert relative_error(result.outputs[0], data["y"]) < 0.01
