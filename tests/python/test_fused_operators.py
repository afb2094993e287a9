"""Attention and ONNX Runtime's own operators give what ONNX Runtime gives, and quantise to standard ONNX."""

import numpy as np
import onnx
import pytest
from helpers import normal, onnx_runtime, relative_error
from onnx import helper, numpy_helper

import vtakit


class Fed:
    """Marks an operand as an input of the model. The others are constants."""

    def __init__(self, value):
        self.value = np.asarray(value)


def fed(*shape, seed=0):
    return Fed(normal(*shape, seed=seed + len(shape) + shape[-1]))


def codes(*shape, dtype=np.uint8):
    limits = np.iinfo(dtype)
    return np.random.default_rng(1).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def scales(*shape):
    return np.abs(normal(*shape)) / 100 + np.float32(0.002)


def one_node(op, *operands, outputs="y", domain="com.microsoft", opset=17, **attributes):
    """A model, and its inputs. `outputs` has a letter for each, or a space for one that is left out."""
    names = ["" if operand is None else f"x{k}" for k, operand in enumerate(operands)]
    inputs = {name: x.value for name, x in zip(names, operands, strict=True) if isinstance(x, Fed)}
    graph = helper.make_graph(
        [helper.make_node(op, names, [name.strip() for name in outputs], "n", domain=domain, **attributes)],
        "main",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs.replace(" ", "")],
        [
            numpy_helper.from_array(np.asarray(x), name)
            for name, x in zip(names, operands, strict=True)
            if name and name not in inputs
        ],
    )
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), list(inputs.values())


def ints(values):
    return Fed(np.array(values, np.int32))


TOKENS, FEATURES = fed(2, 5, 16), normal(16, seed=3)
PROJECTIONS = (TOKENS, normal(16, 48) / 4, normal(48))
FLAGS = ints([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]])
IMAGE = (fed(1, 3, 6, 6), normal(4, 3, 3, 3), normal(4))
ANGLES = (np.cos(normal(9, 4)), np.sin(normal(9, 4)))
HEADS = (TOKENS, fed(2, 7, 16, seed=1), fed(2, 7, 8))

CASES = {
    "conv with a clip": one_node("FusedConv", *IMAGE, activation="Clip", activation_params=[0.0, 2.0]),
    "conv with a residual": one_node(
        "FusedConv", *IMAGE, fed(1, 4, 6, 6), activation="Relu", auto_pad="SAME_UPPER"
    ),
    "conv with a hard sigmoid": one_node(
        "FusedConv", *IMAGE, activation="HardSigmoid", activation_params=[0.1, 0.4]
    ),
    "gemm": one_node(
        "FusedGemm",
        fed(3, 8),
        normal(4, 8),
        normal(4),
        transB=1,
        activation="LeakyRelu",
        activation_alpha=0.3,
    ),
    "matmul": one_node("FusedMatMul", fed(2, 4, 3), fed(2, 5, 4), alpha=0.5, transA=1, transB=1),
    "matmul with rows first": one_node(
        "FusedMatMul", fed(4, 2, 3, 6), fed(5, 2, 3, 6, seed=1), transBatchA=1, transBatchB=1, transB=1
    ),
    "quick gelu": one_node("QuickGelu", TOKENS),
    "bias gelu": one_node("BiasGelu", TOKENS, FEATURES),
    "fast gelu": one_node("FastGelu", TOKENS, FEATURES),
    "rms norm": one_node("SimplifiedLayerNormalization", TOKENS, FEATURES, domain="", epsilon=0.1),
    "skip norm": one_node(
        "SkipLayerNormalization",
        TOKENS,
        fed(2, 5, 16, seed=1),
        FEATURES,
        normal(16),
        -FEATURES,
        outputs="y  s",
    ),
    "skip rms norm": one_node(
        "SkipSimplifiedLayerNormalization",
        TOKENS,
        fed(2, 5, 16, seed=1),
        FEATURES,
        normal(16),
        outputs="y  s",
    ),
    "embedding": one_node(
        "EmbedLayerNormalization",
        ints([[3, 1, 4], [1, 5, 0]]),
        ints([[0, 0, 1], [0, 1, 1]]),
        *(normal(rows, 16, seed=rows) for rows in (6, 8, 2)),
        FEATURES,
        normal(16),
        ints([[1, 1, 0], [1, 1, 1]]),
        outputs="yms",
    ),
    "quantised embedding": one_node(
        "QEmbedLayerNormalization",
        *(
            ints([[3, 1, 4]]),
            ints([[0, 0, 1]]),
            codes(6, 16),
            codes(8, 16),
            codes(2, 16),
            codes(16),
            codes(16),
        ),
        *(ints([[1, 1, 0]]), *scales(5), *codes(5)),
        outputs="ym",
    ),
    "attention to flagged keys": one_node("Attention", *PROJECTIONS, FLAGS, num_heads=2),
    "attention up to an end": one_node("Attention", *PROJECTIONS, ints([3, 5]), num_heads=4, scale=0.3),
    "attention from a start": one_node("Attention", *PROJECTIONS, ints([4, 5, 1, 2]), num_heads=2),
    "attention with narrow values": one_node(
        "Attention", *PROJECTIONS, None, None, fed(1, 2, 5, 5), num_heads=2, qkv_hidden_sizes=[20, 20, 8]
    ),
    "attention to the past": one_node(
        "Attention", *PROJECTIONS, None, fed(2, 2, 2, 3, 8), outputs="yp", num_heads=2, unidirectional=1
    ),
    "quantised attention": one_node(
        "QAttention",
        Fed(codes(2, 5, 16)),
        codes(16, 48),
        normal(48),
        np.float32(0.01),
        scales(48),
        FLAGS,
        np.uint8(120),
        codes(48),
        num_heads=2,
    ),
    "cross attention": one_node("MultiHeadAttention", *HEADS, normal(40), ints([7, 4]), num_heads=2),
    "heads with a past": one_node(
        "MultiHeadAttention",
        *(fed(2, 5, 16, seed=k) for k in range(3)),
        *[None] * 3,
        fed(2, 2, 3, 8),
        fed(2, 2, 3, 8, seed=1),
        outputs="ykv",
        num_heads=2,
        unidirectional=1,
    ),
    "rotation from an offset": one_node("RotaryEmbedding", TOKENS, Fed([3]), *ANGLES),
    "rotation by position": one_node(
        "RotaryEmbedding", fed(1, 2, 3, 8), Fed([[4, 0, 8]]), *ANGLES, interleaved=1
    ),
    "dynamic matmul": one_node("DynamicQuantizeMatMul", TOKENS, codes(16, 8), scales(8), codes(8), normal(8)),
    "integer matmul": one_node(
        "MatMulIntegerToFloat", Fed(codes(5, 16)), codes(16, 8), np.float32(0.1), scales(8), np.uint8(9)
    ),
    "4 bits, symmetric": one_node(
        "MatMulNBits", fed(3, 40), codes(6, 3, 8), scales(18), K=40, N=6, bits=4, block_size=16
    ),
    "4 bits, zero points": one_node(
        "MatMulNBits",
        *(fed(3, 48), codes(6, 3, 8), scales(6, 3), codes(6, 2), None, normal(6)),
        **{"K": 48, "N": 6, "bits": 4, "block_size": 16},
    ),
    "4 bits, fractional zero points": one_node(
        "MatMulNBits", fed(3, 32), codes(6, 2, 8), scales(6, 2), normal(6, 2) + 8, K=32, N=6, block_size=16
    ),
    "2 bits": one_node(
        "MatMulNBits", fed(3, 32), codes(6, 2, 4), scales(12), K=32, N=6, bits=2, block_size=16
    ),
    "8 bits": one_node(
        "MatMulNBits", fed(3, 32), codes(6, 1, 32), scales(6), K=32, N=6, bits=8, block_size=32
    ),
    "grouped heads under a mask": one_node(
        "Attention",
        *(fed(2, 4, 5, 8), fed(2, 2, 5, 8, seed=1), fed(2, 2, 5, 4), Fed(np.abs(normal(5, 5)) < 9)),
        **{"domain": "", "opset": 23, "is_causal": 1},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_fused_operator_agrees_with_onnx_runtime(name):
    model, inputs = CASES[name]
    results = vtakit.run(model, inputs, device="cpu").outputs
    for result, expected in zip(results, onnx_runtime(model, *inputs), strict=True):
        assert result.dtype == expected.dtype
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("shape", [(2,), (2, 32)])
def test_a_dynamic_lstm_differs_from_onnx_runtime_by_its_rounding_of_activations(shape):
    parameters = (scales(*shape) / 2, np.full(shape, 128, np.uint8))
    operands = (fed(4, 1, 6), codes(2, 6, 32), codes(2, 8, 32), normal(2, 64), *[None] * 4, *parameters * 2)
    model, inputs = one_node("DynamicQuantizeLSTM", *operands, hidden_size=8, direction="bidirectional")
    result = vtakit.run(model, inputs, device="cpu").outputs[0]
    assert relative_error(result, onnx_runtime(model, *inputs)[0]) < 0.02


def test_a_query_that_sees_no_key_gives_zeros():
    mask = np.array([[True, False, True], [False, False, False]])
    model, inputs = one_node(
        "Attention", fed(1, 1, 2, 4), *[fed(1, 1, 3, 4)] * 2, Fed(mask), domain="", opset=23
    )
    rows = vtakit.run(model, inputs, device="cpu").outputs[0][0, 0]
    assert rows[0].all()
    assert not rows[1].any()


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (one_node("Attention", *PROJECTIONS, num_heads=3), "does not divide into 3 heads"),
        (one_node("Attention", *PROJECTIONS, num_heads=2, do_rotary=1), "'do_rotary'"),
        (one_node("QuickGelu", TOKENS, beta=2.0), "attribute 'beta' is not supported"),
        (one_node("FusedConv", *IMAGE, activation="Loop"), "its activation, Loop, is not supported"),
        (
            one_node("MatMulNBits", fed(3, 64), codes(6, 2, 8), scales(12), K=64, N=6, block_size=16),
            "96 bytes, which are not 6 rows of 64 codes",
        ),
    ],
)
def test_a_form_that_is_not_read_is_refused_with_its_cause(case, words):
    with pytest.raises(vtakit.Error, match=words):
        vtakit.compile(case[0])


def test_a_fused_encoder_quantises_to_standard_onnx_of_any_batch_and_length():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 14, "com.microsoft" : 1]>
        main (float[N, T, 16] x) => (float[N, T, 16] y) {
            mixed = com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, qkv, offsets)
            normed = com.microsoft.SkipSimplifiedLayerNormalization(mixed, x, gain)
            hidden = MatMul(normed, w)
            y = com.microsoft.BiasGelu(hidden, gain)
        }""")
    weights = {
        "qkv": normal(16, 48) / 6,
        "offsets": normal(48) / 4,
        "gain": FEATURES,
        "w": normal(16, 16) / 4,
    }
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    quantized = onnx.load_from_string(vtakit.quantize(model, normal(32, 6, 16)).onnx)
    onnx.checker.check_model(quantized, full_check=True)
    assert {node.domain for node in quantized.graph.node} == {""}
    x = normal(3, 9, 16, seed=5)
    assert relative_error(onnx_runtime(quantized, x)[0], onnx_runtime(model, x)[0]) < 0.1
