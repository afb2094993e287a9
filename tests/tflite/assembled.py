"""Models with what today's converter does not write, assembled with LiteRT's own classes for its schema."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from tensorflow.lite.python.convert import mlir_quantize
from tensorflow.lite.python.optimize import calibrator

RANDOM = np.random.default_rng(1)
RELU, TANH = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.TANH
ABSENT = -1


def normal(*shape, scale=1.0):
    return RANDOM.normal(scale=scale, size=shape).astype(np.float32)


def integers(dtype, *shape, reach=127):
    return RANDOM.integers(-reach, reach + 1, shape).astype(dtype)


def operators_of(model):
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    return sorted(
        each.customCode.decode()
        if each.customCode
        else names[max(each.builtinCode, each.deprecatedBuiltinCode)]
        for each in schema.ModelT.InitFromPackedBuf(model).operatorCodes
    )


class Graph:
    def __init__(self, model=None):
        self.model = model or schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()]
        )
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)
        self.values = []

    def tensor(self, shape, dtype="float32", grid=None, **fields):
        """`grid` is a scale, or one for each row, and a zero point."""
        index = len(self.graph.tensors)
        kind = getattr(schema.TensorType, str(dtype).upper())
        tensor = schema.TensorT(shape=list(shape), type=kind, name=f"t{index}", **fields)
        if grid:
            scales = np.atleast_1d(grid[0]).tolist()
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[grid[1]] * len(scales)
            )
        self.graph.tensors.append(tensor)
        return index

    def constant(self, values, grid=None, shape=None, dtype=None):
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return self.tensor(
            shape or values.shape, dtype or values.dtype, grid, buffer=len(self.model.buffers) - 1
        )

    def input(self, values, grid=None):
        self.values.append(values)
        self.graph.inputs.append(self.tensor(values.shape, values.dtype, grid))
        return self.graph.inputs[-1]

    def output(self, *arguments):
        self.graph.outputs.append(self.tensor(*arguments))
        return self.graph.outputs[-1]

    def state(self, *arguments):
        return self.tensor(*arguments, isVariable=True)

    def add(self, name, inputs, outputs, options=None):
        number = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        # As in old files, a code that fits the narrow field is only there.
        code = schema.OperatorCodeT(
            deprecatedBuiltinCode=min(number, 127), builtinCode=number * (number > 127)
        )
        operator = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes), inputs=inputs, outputs=outputs)
        kind = type(options).__name__.removesuffix("T")
        if isinstance(options, dict):
            code.customCode, operator.customOptions = name, list(flexbuffers.Dumps(options))
        elif hasattr(schema.BuiltinOptions, kind):
            operator.builtinOptionsType, operator.builtinOptions = (
                getattr(schema.BuiltinOptions, kind),
                options,
            )
        elif options:
            operator.builtinOptions2Type, operator.builtinOptions2 = (
                getattr(schema.BuiltinOptions2, kind),
                options,
            )
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)

    def finish(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output()), self.values


def quantised(model, inputs):
    """Through the converter's own calibration, with float inputs and outputs."""
    samples = [inputs] + [[normal(*x.shape) for x in inputs] for _ in range(8)]
    calibrated = calibrator.Calibrator(calibrator.add_intermediate_tensors(model)).calibrate(lambda: samples)
    return mlir_quantize(calibrated), inputs


def lstm(*, time_major=False, coupled=False, extras=False, one_step=False):
    """The extras are peepholes, layer normalisation and a projection."""
    graph = Graph()
    units, width = 8, 6 if extras else 8
    rows = (2,) if one_step else (5, 2) if time_major else (2, 5)

    def gates(*shape, count=4, present=True, mean=0):
        return [
            graph.constant(mean + normal(*shape, scale=0.4))
            if present and not (coupled and k == 0)
            else ABSENT
            for k in range(count)
        ]

    inputs = [graph.input(normal(*rows, 4)), *gates(units, 4), *gates(units, width)]
    inputs += [*gates(units, count=3, present=extras), *gates(units)]
    inputs += [graph.constant(normal(*shape, scale=0.5)) if extras else ABSENT for shape in ((6, 8), (6,))]
    inputs += [graph.state((2, width)), graph.state((2, units)), *gates(units, present=extras, mean=1)]
    settings = {"fusedActivationFunction": TANH, "cellClip": 0.8, "projClip": 0.9 * extras}
    if one_step:
        for _ in range(2):  # The second goes on from the state that the first left.
            graph.add("LSTM", inputs, [graph.output((2, width))], schema.LSTMOptionsT(**settings))
    else:
        options = schema.UnidirectionalSequenceLSTMOptionsT(timeMajor=time_major, **settings)
        graph.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [graph.output((*rows, width))], options)
    return graph.finish()


def other_cells():
    graph = Graph()
    x, sequence = graph.input(normal(2, 4)), graph.input(normal(2, 5, 4))
    weights = [graph.constant(normal(*shape, scale=0.5)) for shape in ((3, 4), (3, 3), (3,))]
    graph.add("RNN", [x, *weights, graph.state((2, 3))], [graph.output((2, 3))], schema.RNNOptionsT(RELU))
    options = schema.SequenceRNNOptionsT(timeMajor=False, fusedActivationFunction=TANH)
    operands = [sequence, *weights, graph.state((2, 3))]
    graph.add("UNIDIRECTIONAL_SEQUENCE_RNN", operands, [graph.output((2, 5, 3))], options)

    operands = [graph.constant(normal(*shape)) for shape in ((6, 4), (6, 3), (3,))] + [graph.state((2, 18))]
    for _ in range(3):
        graph.add("SVDF", [x, *operands], [graph.output((2, 3))], schema.SVDFOptionsT(2, RELU))

    hidden, cell = graph.input(normal(2, 3)), graph.input(normal(2, 3))
    operands = [x, hidden, graph.constant(normal(12, 7)), graph.constant(normal(12)), cell]
    results = [graph.output((2, 3)), graph.tensor((2, 3)), graph.tensor((2, 7)), graph.tensor((2, 12))]
    graph.add("LSTM", operands, results, schema.LSTMOptionsT(TANH, kernelType=schema.LSTMKernelType.BASIC))
    return graph.finish()


def integer_svdf():
    graph = Graph()
    operands = [
        graph.input(integers("int8", 2, 16), (0.02, 5)),
        graph.constant(integers("int8", 16, 16), (0.004, 0)),
        graph.constant(integers("int16", 16, 3, reach=500), (0.001, 0)),
        graph.constant(integers("int32", 8, reach=10**6), (5e-7, 0)),
        graph.state((2, 48), "int16", (0.0005, 0)),
    ]
    for _ in range(3):
        graph.add(
            "SVDF", operands, [graph.output((2, 8), "int8", (0.02, -128))], schema.SVDFOptionsT(2, RELU)
        )
    return graph.finish()


def ssd():
    graph = Graph()
    grid = (1 / 256, 0)
    anchors = np.hstack([RANDOM.integers(60, 200, (40, 2)), RANDOM.integers(60, 120, (40, 2))]).astype(
        np.uint8
    )
    scores = RANDOM.permutation(256)[:160].reshape(1, 40, 4).astype(np.uint8)
    offsets = graph.input(integers("uint8", 1, 40, 4), (0.02, 128))
    operands = [offsets, graph.input(scores, grid), graph.constant(anchors, grid)]
    common = {"num_classes": 3, "nms_iou_threshold": 0.3, "max_classes_per_detection": 1}
    common |= {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    fifth_best = np.sort(scores[0, :, 1:].max(axis=1))[-5] / 256
    for settings in (
        {"max_detections": 6, "nms_score_threshold": 0.0},
        {"max_detections": 8, "nms_score_threshold": float(fifth_best), "use_regular_nms": True},
        {"max_detections": 9, "nms_score_threshold": 0.1, "use_regular_nms": True, "detections_per_class": 4},
        {"max_detections": 4, "nms_score_threshold": 2.0, "use_regular_nms": True},
        {"max_detections": 4, "nms_score_threshold": 0.1, "max_classes_per_detection": 2},
    ):
        results = [graph.output(()) for _ in range(4)]
        graph.add("TFLite_Detection_PostProcess", operands, results, common | settings)
    return graph.finish()


def rarities():
    graph = Graph()
    x, rows = graph.input(normal(1, 4, 4, 2)), graph.input(np.array([2, 0, 2], np.int32))
    window = schema.Pool2DOptionsT(strideW=2, strideH=1, filterWidth=3, filterHeight=2)
    graph.add("L2_POOL_2D", [x], [graph.output((1, 4, 2, 2))], window)
    graph.add("FAKE_QUANT", [x], [graph.output((1, 4, 4, 2))], schema.FakeQuantOptionsT(-0.7, 1.1, 4))
    graph.add("RESHAPE", [x], [graph.output((8, 4))], schema.ReshapeOptionsT([-1, 4]))
    graph.add("SOFTMAX", [x], [graph.output((1, 4, 4, 2))], schema.SoftmaxOptionsT(0.3))
    graph.add("RELU_0_TO_1", [x], [graph.output((1, 4, 4, 2))])
    graph.add("RANK", [x], [graph.output((), "int32")])
    graph.add("PRELU", [x, graph.constant(normal(1, 1, 2))], [graph.output((1, 4, 4, 2))])
    table = graph.constant(integers("int8", 3, 4), ([0.1, 0.2, 0.3], 0))
    graph.add("EMBEDDING_LOOKUP", [rows, table], [graph.output((3, 4))])
    choices = [
        graph.constant(np.array([True, False])),
        graph.input(normal(2, 2)),
        graph.constant(normal(2, 2)),
    ]
    graph.add("SELECT", choices, [graph.output((2, 2))])

    inner = Graph(graph.model)
    inner.add("TANH", [inner.input(normal(1, 4, 4, 2))], [inner.output((1, 4, 4, 2))])
    options = schema.StableHLOCompositeOptionsT(
        "squash", decompositionSubgraphIndex=1, compositeAttributes=[]
    )
    graph.add("STABLEHLO_COMPOSITE", [x], [graph.output((1, 4, 4, 2))], options)
    return graph.finish()


def uint8_network():
    """As TensorFlow 1 quantised: unsigned throughout, with one scale and zero point for a layer's weights."""
    graph = Graph()
    x = graph.input(integers("uint8", 1, 7, 6, 3), (1 / 128, 128))
    hidden = graph.tensor((1, 4, 3, 8), "uint8", (0.02, 0))
    filters = graph.constant(integers("uint8", 8, 3, 3, 3), (0.003, 140))
    bias = graph.constant(integers("int32", 8, reach=9000), (0.003 / 128, 0))
    options = schema.Conv2DOptionsT(strideW=2, strideH=2, fusedActivationFunction=RELU)
    graph.add("CONV_2D", [x, filters, bias], [hidden], options)
    operands = [hidden, graph.constant(integers("uint8", 10, 96), (0.002, 120)), ABSENT]
    graph.add("FULLY_CONNECTED", operands, [graph.output((1, 10), "uint8", (0.03, 120))])
    return graph.finish()


def four_bit_weights():
    graph = Graph()
    weights = integers("int8", 5 * 16, reach=7).view(np.uint8) & 15
    packed = graph.constant(weights[::2] | weights[1::2] << 4, (0.05, 0), (5, 16), "int4")
    operands = [graph.input(integers("int8", 3, 16), (0.02, -3)), packed, ABSENT]
    graph.add("FULLY_CONNECTED", operands, [graph.output((3, 5), "int8", (0.03, 4))])
    return graph.finish()


def old_hybrid():
    """Its weights are int8, under the type uint8."""
    graph = Graph()
    weights = graph.constant(integers("int8", 8, 16).view(np.uint8), (0.01, 0))
    graph.add("FULLY_CONNECTED", [graph.input(normal(2, 16)), weights, ABSENT], [graph.output((2, 8))])
    return graph.finish()


def models():
    yield "lstm_float", lstm()
    yield "lstm_coupled", lstm(time_major=True, coupled=True)
    yield "lstm_projected", lstm(extras=True)
    yield "lstm_steps", lstm(one_step=True, extras=True)
    yield "lstm_int8", quantised(*lstm())
    yield "lstm_projected_int8", quantised(*lstm(extras=True))
    yield "svdf_int8", integer_svdf()
    yield "tensorflow1_uint8", uint8_network()
    yield "dense_int4", four_bit_weights()
    yield "dense_hybrid", old_hybrid()
    for make in (other_cells, ssd, rarities):
        yield make.__name__, make()
