"""ONNX's int4 and uint4 weights, from the file to the accelerator."""

import json

import numpy as np
import onnx
import pytest
from helpers import command, parse_model
from onnx import TensorProto, helper


def four_bit_tensor(name, element_type, values, raw):
    nibbles = np.append(values.ravel() & 15, [0] * (values.size % 2)).astype(np.uint8)
    pairs = nibbles[0::2] | nibbles[1::2] << 4
    if raw:
        return helper.make_tensor(name, element_type, values.shape, pairs.tobytes(), raw=True)
    return TensorProto(name=name, data_type=element_type, dims=values.shape, int32_data=pairs.tolist())


def run_dense_layer(folder, element_type, zero_point, shape, *flags, raw=True):
    """Checks the result against NumPy, and returns the report."""
    random = np.random.default_rng(0)
    inputs, outputs = shape
    lowest = -8 if element_type == TensorProto.INT4 else 0
    weights = random.integers(lowest, lowest + 16, shape)
    x = random.integers(-128, 128, (1, inputs), np.int8)
    scales = random.uniform(0.5, 1, outputs).astype(np.float32)
    exact = x.astype(float) @ (weights - zero_point) * scales
    step = np.float32(np.abs(exact).max() / 127)

    model = parse_model(
        f"""(int8[1, {inputs}] x) => (int8[1, {outputs}] y) {{
            real = DequantizeLinear(x, one, zero)
            matrix = DequantizeLinear<axis = 1>(weights, scales, zero_points)
            product = MatMul(real, matrix)
            y = QuantizeLinear(product, step, zero)
        }}""",
        opset=21,
        one=np.float32(1),
        zero=np.int8(0),
        scales=scales,
        step=step,
    )
    model.ir_version = 10
    for name, values in ("weights", weights), ("zero_points", np.full(outputs, zero_point)):
        model.graph.initializer.append(four_bit_tensor(name, element_type, values, raw))
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "x.npy", x)

    files = ["--input", folder / "x.npy", "--output", folder / "out", "--report", folder / "report.json"]
    command("run", folder / "model.onnx", *files, *flags)
    assert np.abs(np.load(folder / "out/output_0.npy") - exact / step).max() <= 0.5 + 1 / 32
    report = json.loads((folder / "report.json").read_text())
    assert report["macs"]["accelerator"] == inputs * outputs
    return report


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(("element_type", "zero_point"), [(TensorProto.INT4, 0), (TensorProto.UINT4, 8)])
def test_symmetric_weights_cross_the_bus_two_to_a_byte(tmp_path, element_type, zero_point, raw):
    report = run_dense_layer(tmp_path, element_type, zero_point, (63, 31), "--verify", raw=raw)
    assert report["counters"]["wgt_load_nbytes"] == 64 * 32 / 2


def test_weights_that_their_zero_point_moves_past_four_bits_take_a_byte(tmp_path):
    report = run_dense_layer(tmp_path, TensorProto.UINT4, 3, (63, 31), "--verify")
    assert report["counters"]["wgt_load_nbytes"] == 64 * 32


def test_a_large_dense_layer_takes_under_six_tenths_of_its_cycles_on_the_rtl(tmp_path):
    packed, in_bytes = (
        run_dense_layer(tmp_path, TensorProto.UINT4, zero_point, (1024, 1024), "--device", "rtl")["cycles"]
        for zero_point in (8, 7)
    )
    print(f"1024x1024 dense layer: {packed} cycles from 4 bits, {in_bytes} from 8")
    assert packed <= 0.6 * in_bytes
