#!/usr/bin/env python3
"""A U-Net on the accelerator: finds the discs in noisy pictures.

The float model is written with onnx.helper. Its convolutions are random, and only the last layer is fitted,
by least squares, so the example needs no training framework.   Usage: unet.py [CONFIG]
"""

import sys
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

import vtakit

Array = npt.NDArray[Any]

SIDE = 48
WIDTHS = (16, 32, 64)


class Network:
    """Collects nodes. Each value has the name of the node that computes it."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def add(self, op: str, inputs: list[str], *weights: Array, **attributes: Any) -> str:
        name = f"{op.lower()}{len(self.nodes)}"
        tensors = [
            numpy_helper.from_array(w.astype(np.float32), f"{name}.{k}") for k, w in enumerate(weights)
        ]
        self.weights += tensors
        self.nodes.append(
            helper.make_node(op, inputs + [t.name for t in tensors], [name], name, **attributes)
        )
        return name

    def double_conv(self, x: str, inputs: int, outputs: int) -> str:
        for channels in (inputs, outputs):
            kernel = self.random.normal(0, np.sqrt(2 / (9 * channels)), (outputs, channels, 3, 3))
            x = self.add("Relu", [self.add("Conv", [x], kernel, pads=[1, 1, 1, 1])])
        return x

    def level(self, x: str, inputs: int, widths: tuple[int, ...]) -> str:
        """Goes down through the narrower levels and back up, and joins the result to the skip connection."""
        skip = self.double_conv(x, inputs, widths[0])
        if len(widths) == 1:
            return skip
        x = self.level(
            self.add("MaxPool", [skip], kernel_shape=[2, 2], strides=[2, 2]), widths[0], widths[1:]
        )
        kernel = self.random.normal(0, np.sqrt(1 / widths[1]), (widths[1], widths[0], 1, 1))
        x = self.add("ConvTranspose", [x], np.tile(kernel, (2, 2)), strides=[2, 2])
        return self.double_conv(self.add("Concat", [skip, x], axis=1), 2 * widths[0], widths[0])

    def model(self, output: str) -> onnx.ModelProto:
        picture = helper.make_tensor_value_info("picture", onnx.TensorProto.FLOAT, [1, 1, SIDE, SIDE])
        result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "unet", [picture], [result], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])


def draw_discs(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Returns noisy pictures of three discs each, and the masks of the discs."""
    y, x = np.mgrid[:SIDE, :SIDE]
    centre_y, centre_x = random.uniform(0, SIDE, (2, count, 3, 1, 1))
    masks = (np.hypot(y - centre_y, x - centre_x) < random.uniform(5, 12, (count, 3, 1, 1))).any(
        1, keepdims=True
    )
    return (masks + random.normal(0, 0.3, masks.shape)).astype(np.float32), masks


def fit_unet(random: np.random.Generator, pictures: Array, masks: Array) -> onnx.ModelProto:
    network = Network(random)
    trunk = network.level("picture", 1, WIDTHS)
    features = vtakit.run(network.model(trunk), pictures, device="cpu").outputs[0]
    pixels = np.moveaxis(features, 1, -1).reshape(-1, WIDTHS[0])
    fit = np.linalg.lstsq(np.c_[pixels, np.ones(len(pixels))], 2.0 * masks.ravel() - 1)[0]
    return network.model(network.add("Conv", [trunk], fit[:-1].reshape(1, -1, 1, 1), fit[-1:]))


def main() -> None:
    config = sys.argv[1] if len(sys.argv) > 1 else "modern"
    random = np.random.default_rng(0)
    training_pictures, training_masks = draw_discs(random, 16)
    pictures, masks = draw_discs(random, 8)

    model = fit_unet(random, training_pictures, training_masks)
    on_cpu = vtakit.run(model, pictures, device="cpu")
    on_vta = vtakit.run(vtakit.quantize(model, training_pictures), pictures, config, verify=True)

    print(on_vta)
    for name, result in [("float32 on the CPU", on_cpu), ("int8 on the accelerator", on_vta)]:
        print(f"{name}: {np.mean((result.outputs[0] > 0) == masks):.1%} of the pixels are right")


if __name__ == "__main__":
    main()
