"""Writes small models with Brevitas and with PyTorch's PT2E, each beside the tool's own results.

pip install torch==2.16.0 torchao==0.18.0 brevitas==0.13.4 onnx onnxscript onnxoptimizer
python tests/formats/make_torch_fixtures.py
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from brevitas import nn as qnn
from brevitas import quant
from brevitas.export import export_qonnx
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86

FIXTURES = Path(__file__).parent / "fixtures"


def images(count):
    return torch.rand(count, 3, 12, 12) * 2 - 1


def settled(model):
    """With the statistics and the scales that a few batches give, and batch norms of either sign."""
    for layer in model.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.momentum = None
            nn.init.normal_(layer.weight, 0.8, 0.5)
            nn.init.normal_(layer.bias, 0, 0.3)
    for _ in range(4):
        model(images(32))
    return model.eval()


def save(name, model):
    """Writes the file again without its stack traces, which name this machine's folders."""
    x = images(8)
    np.savez_compressed(FIXTURES / f"{name}.npz", x=x, y=torch.cat([model(row[None]) for row in x]))
    written = onnx.load(FIXTURES / f"{name}.onnx")
    graph = written.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    onnx.save(written, FIXTURES / f"{name}.onnx")


def mobile_net():
    """4 bits, a float input, a scale for each channel ahead of the depthwise layer, and a truncating pool."""

    def block(inputs, outputs, size, bits=4, groups=1, **activation):
        return [
            qnn.QuantConv2d(
                *(inputs, outputs, size),
                padding=size // 2,
                groups=groups,
                bias=False,
                weight_quant=quant.Int8WeightPerChannelFloat,
                weight_bit_width=bits,
            ),
            nn.BatchNorm2d(outputs),
            qnn.QuantReLU(bit_width=4, **activation),
        ]

    by_channel = {
        "scaling_per_output_channel": True,
        "per_channel_broadcastable_shape": (1, 16, 1, 1),
        "scaling_stats_permute_dims": (1, 0, 2, 3),
    }
    return nn.Sequential(
        *block(3, 16, 3, bits=8, **by_channel),
        *block(16, 16, 3, groups=16),
        *block(16, 32, 1, return_quant_tensor=True),
        qnn.TruncAvgPool2d(4, bit_width=4, float_to_int_impl_type="FLOOR"),
        nn.Flatten(),
        qnn.QuantLinear(32 * 9, 10, weight_bit_width=4),
    )


def binary_net():
    """Weights and activations of one bit, behind an input of 8."""
    weights = {"bias": False, "weight_quant": quant.SignedBinaryWeightPerTensorConst}

    def sign():
        return qnn.QuantIdentity(quant.SignedBinaryActPerTensorConst)

    return nn.Sequential(
        qnn.QuantIdentity(bit_width=8),
        *(qnn.QuantConv2d(3, 16, 3, **weights), nn.BatchNorm2d(16), sign()),
        *(qnn.QuantConv2d(16, 16, 3, padding=1, **weights), nn.BatchNorm2d(16), sign(), nn.MaxPool2d(2)),
        nn.Flatten(),
        *(qnn.QuantLinear(16 * 25, 16, **weights), nn.BatchNorm1d(16), sign()),
        qnn.QuantLinear(16, 10, **weights),
    )


class ResidualNet(nn.Module):
    def __init__(self):
        super().__init__()

        def conv(inputs, outputs, size, stride=1):
            return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2), nn.BatchNorm2d(outputs))

        self.stem, self.same = conv(3, 16, 3), conv(16, 16, 3)
        self.down, self.wide, self.shortcut = conv(16, 24, 3, 2), conv(24, 24, 3), conv(16, 24, 1, 2)
        self.head = nn.Linear(24, 10)

    def forward(self, x):
        x = nn.functional.max_pool2d(self.stem(x).relu(), 3, 1, 1)
        x = (self.same(x) + x).relu()
        x = (self.wide(nn.functional.silu(self.down(x))) + self.shortcut(x)).relu()
        return self.head(x.mean((2, 3)))


def write_brevitas(name, model):
    export_qonnx(settled(model), images(1), FIXTURES / f"{name}.onnx", dynamo=False)
    save(name, model)


def write_pt2e(name, model):
    quantizer = x86.X86InductorQuantizer().set_global(x86.get_default_x86_inductor_quantization_config())
    observed = prepare_pt2e(torch.export.export(settled(model), (images(1),)).module(), quantizer)
    for row in images(32):
        observed(row[None])
    converted = convert_pt2e(observed)
    torch.onnx.export(converted, (images(1),), FIXTURES / f"{name}.onnx", external_data=False)
    save(name, converted)


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.no_grad():
        write_brevitas("brevitas_4_bits", mobile_net())
        write_brevitas("brevitas_1_bit", binary_net())
        write_pt2e("pt2e", ResidualNet())
