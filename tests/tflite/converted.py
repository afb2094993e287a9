"""Models that TensorFlow's converter writes. Each is given as its name, its bytes and its inputs."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def converter_of(function, inputs, shapes=None):
    specs = [tf.TensorSpec(shapes[k] if shapes else x.shape, x.dtype, f"x{k}") for k, x in enumerate(inputs)]
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False)
    return tf.lite.TFLiteConverter.from_concrete_functions([frozen])


def convert(function, *inputs, shapes=None, form="float"):
    converter = converter_of(function, inputs, shapes)
    if form != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form == "sparse":
        converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    if form == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if form in ("int8", "uint8", "int16"):
        samples = [inputs] + [[normal(*x.shape) for x in inputs] for _ in range(8)]
        converter.representative_dataset = lambda: map(list, samples)
        converter.inference_input_type = converter.inference_output_type = tf.as_dtype(form)
        sets = tf.lite.OpsSet
        wide = sets.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [wide if form == "int16" else sets.TFLITE_BUILTINS_INT8]
    return converter.convert(), inputs


def image_network():
    def conv(filters, size, **options):
        return layers.Conv2D(filters, size, padding="same", bias_initializer="random_normal", **options)

    x = image = keras.Input((16, 14, 3))
    x = conv(8, 3, strides=2, activation="relu6")(x)
    x = layers.DepthwiseConv2D(3, depth_multiplier=2, padding="same", activation="relu")(x)
    x = layers.ReLU()(x + conv(16, 3, dilation_rate=2)(x))
    x = layers.Concatenate()([conv(8, (1, 3), groups=2)(x), conv(8, 1, activation="silu")(x)])
    x = layers.Conv2D(8, 3, strides=(2, 1))(layers.ZeroPadding2D(((0, 1), (2, 0)))(x))
    x = layers.Conv2DTranspose(8, 3, strides=2, padding="same", bias_initializer="random_normal")(x)
    x = layers.AveragePooling2D(3, 2, "same")(layers.MaxPooling2D(3, 1, "same")(x))
    return keras.Model(image, layers.Dense(10, bias_initializer="random_normal")(layers.Flatten()(x)))


def attention_network():
    x = tokens = keras.Input((6, 16))
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 8)(x, x))
    x = layers.Conv1D(16, 3, padding="causal")(layers.Dense(16, activation="gelu")(x))
    return keras.Model(tokens, layers.GlobalAveragePooling1D()(x))


def in_both_orders(operators):
    """vtakit holds a pool's result with its channels first, and an input as it comes."""
    return lambda x: [*operators(x), *operators(tf.nn.max_pool2d(x, 2, 1, "SAME"))]


ROW, PLANE = normal(4), normal(6, 1, 4)


def arithmetic(x):
    y = tf.reverse(x, [2])
    positive = tf.abs(x) + 0.5
    whole, divisor = tf.cast(x * 9, tf.int32), tf.constant([3, -2, 5, -7])
    unary = [tf.math.ceil, tf.cos, tf.nn.elu, tf.exp, tf.floor, tf.nn.leaky_relu, tf.sigmoid, tf.negative]
    unary += [tf.nn.relu, tf.nn.relu6, tf.round, tf.sign, tf.sin, tf.square, tf.tanh]
    binary = [tf.atan2, tf.divide, tf.math.floordiv, tf.math.floormod, tf.maximum, tf.minimum, tf.subtract]
    binary += [tf.math.squared_difference, tf.greater, tf.greater_equal, tf.less, tf.less_equal]
    return [
        *(each(x) for each in unary),
        *(each(positive) for each in (tf.math.log, tf.sqrt, tf.math.rsqrt)),
        *(each(x, y) for each in binary),
        *(each(whole, divisor) for each in (tf.equal, tf.not_equal, tf.math.floordiv, tf.math.floormod)),
        tf.bitwise.bitwise_xor(whole, divisor),
        tf.nn.gelu(x, approximate=True),
        x * tf.nn.relu6(x + 3) * (1 / 6),
        tf.maximum(tf.minimum(x, 1.0), -1.0),
        tf.nn.relu(x) + -ROW * tf.nn.relu(-x),
        x * PLANE + ROW,
        tf.pow(positive, y),
        tf.add_n([x, y, positive]),
        tf.where(tf.logical_or(tf.logical_and(x > y, x > 0), tf.logical_not(tf.math.is_finite(y))), x, ROW),
    ]


def reductions(x):
    return [
        tf.reduce_mean(x, [1, 2]),
        tf.reduce_mean(x, [-1, 1], keepdims=True),
        tf.reduce_sum(x, 1),
        tf.reduce_max(x, 3),
        tf.reduce_min(x, [0, 2]),
        tf.reduce_prod(x, [2, 3]),
        tf.reduce_any(x > 1, 2),
        tf.reduce_all(x > -1, 3),
        tf.argmax(x, 3),
        tf.argmin(x, 1, output_type=tf.int32),
        tf.nn.softmax(x),
        tf.nn.log_softmax(x),
        tf.math.l2_normalize(x, -1),
        tf.cumsum(x, 2, exclusive=True, reverse=True),
        *tf.math.top_k(x, 2),
    ]


def movements(x):
    order = tf.argmax(x[:, :, :, 0], 2, output_type=tf.int32)
    return [
        x[:, 1:-1, ::2, ::-1],
        x[0, ..., -1],
        x[:, tf.newaxis, 2, 4:0:-2],
        x[..., 1, tf.newaxis, 1:],
        x[0, order[0, 0]],
        tf.slice(x, [0, 1, 2, 0], [-1, 3, -1, 2]),
        tf.concat([x, x * 2], 2),
        *tf.split(x, 2, -1),
        *tf.split(x, [1, -1, 2], 1),
        *tf.unstack(x, axis=3),
        tf.stack([x, -x], 2),
        tf.transpose(x, [0, 3, 1, 2]),
        tf.transpose(x, [0, 2, 3, 1]) + np.arange(6, dtype=np.float32),
        tf.transpose(x, [2, 0, 3, 1]),
        tf.tile(x, [1, 2, 1, 2]),
        tf.gather(x, [[3, 0], [1, 1]], axis=-2),
        tf.gather(x, order, axis=2, batch_dims=2),
        tf.gather_nd(x, [[0, 5], [1, 2]]),
        tf.scatter_nd(order[0, :, tf.newaxis], x[0], [5, 5, 4]),
        tf.one_hot(order - 1, 4, 2.0, -1.0, axis=1),
        tf.reverse_sequence(x, [2, 5], seq_axis=1, batch_axis=0),
        tf.where(x > 1),
    ]


FILTERS, VOLUME = normal(3, 2, 3, 4), normal(2, 3, 2, 1, 3)


def images(x):
    corners = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    resizers = [tf.compat.v1.image.resize_bilinear, tf.compat.v1.image.resize_nearest_neighbor]
    border = [[0, 0], [2, 1], [0, 3], [0, 0]]
    return [
        *(resize(x, size, **each) for resize in resizers for size in ([12, 15], [4, 7]) for each in corners),
        *(tf.pad(x, border, mode) for mode in ("REFLECT", "SYMMETRIC")),
        tf.pad(x, [[1, 0], [0, 1], [2, 0], [1, 2]], constant_values=3.0),
        tf.nn.depth_to_space(tf.concat([x, -x], 3), 2),
        tf.nn.space_to_depth(x[:, :, :4], 2),
        tf.space_to_batch(x, [2, 3], [[1, 1], [0, 1]]),
        tf.batch_to_space(tf.concat([x, x + 1, x + 2], 0), [2, 3], [[1, 2], [0, 1]]),
        tf.nn.avg_pool2d(x, [3, 2], [2, 1], "SAME"),
        tf.nn.conv2d_transpose(x, FILTERS, [2, 14, 16, 3], [2, 3], "VALID"),
        tf.nn.conv2d_transpose(x, FILTERS, [2, 11, 14, 3], [2, 3], "SAME"),
        tf.nn.conv3d(x[..., tf.newaxis], VOLUME, [1, 2, 1, 3, 1], "SAME"),
        tf.matmul(x, x, adjoint_a=True),
        tf.matmul(x, x, adjoint_b=True),
    ]


def open_sizes(x):
    shape = tf.shape(x)
    y = tf.nn.conv2d(x, np.swapaxes(FILTERS, 2, 3), 2, "SAME")
    return [
        tf.image.resize(y, tf.shape(y)[1:3] * 2),
        tf.reshape(y, [shape[0], -1, 3]),
        tf.nn.conv2d_transpose(x, FILTERS, [shape[0], shape[1] * 2, shape[2] * 2, 3], 2, "SAME"),
        tf.squeeze(tf.expand_dims(x[:1], -1), 0),
        tf.fill(shape[:2], 1.5) + tf.cast(tf.range(shape[1]), tf.float32),
        tf.broadcast_to(x[:, :1], tf.broadcast_dynamic_shape(shape, tf.shape(x[:1]))),
        tf.zeros_like(y),
    ]


def spectrum(x):
    rows, plane = tf.signal.rfft(x, [16]), tf.signal.rfft2d(x, [4, 8])
    return [tf.abs(rows), tf.math.real(plane), tf.math.imag(plane)]


def suppression(corners, scores):
    boxes = tf.concat([corners, corners + 2], 1)
    return [
        *tf.raw_ops.NonMaxSuppressionV4(
            boxes=boxes,
            scores=scores,
            max_output_size=3,
            iou_threshold=0.2,
            score_threshold=-1.0,
            pad_to_max_output_size=True,
        ),
        *tf.image.non_max_suppression_with_scores(boxes, scores, 12, 0.2, 0.0),
    ]


def branches(x):
    return [tf.cond(sign * tf.reduce_sum(x) > 0, lambda: x * 2, lambda: tf.exp(x)) for sign in (1, -1)]


class Stream(tf.Module):
    """Remembers its last rows, as streaming keyword spotters do."""

    def __init__(self):
        self.rows = tf.Variable(normal(3, 4))

    @tf.function(input_signature=[tf.TensorSpec((1, 4))], autograph=False)
    def step(self, x):
        self.rows.assign(tf.concat([self.rows[1:], x], 0))
        return self.rows * 2


def pruned():
    blocks = normal(16, 32) * np.repeat(RANDOM.random((16, 8)) < 0.2, 4, axis=1)
    scattered = normal(3, 3, 4, 8) * (RANDOM.random((3, 3, 4, 8)) < 0.2)
    return lambda x: tf.reshape(tf.nn.conv2d(x, scattered, 1, "VALID"), [1, 32]) @ blocks.T


def models():
    keras.utils.set_random_seed(0)
    network = image_network()
    for form in ("float", "float16", "hybrid", "int8", "uint8", "int16"):
        yield f"cnn_{form}", convert(network, normal(4, 16, 14, 3), shapes=[(None, 16, 14, 3)], form=form)
    network = attention_network()
    for form in ("float", "int8"):
        yield f"attention_{form}", convert(network, normal(1, 6, 16), form=form)
    for operators in (arithmetic, reductions, movements, images):
        yield operators.__name__, convert(in_both_orders(operators), normal(2, 6, 5, 4))
    yield "open_sizes", convert(open_sizes, normal(2, 6, 5, 4), shapes=[(None, None, None, 4)])
    yield "spectrum", convert(spectrum, normal(2, 3, 12))
    yield "suppression", convert(suppression, normal(12, 2), normal(12))
    yield (
        "lrn",
        convert(lambda x: tf.nn.local_response_normalization(x, 1, 2.0, 0.3, 0.7), normal(1, 2, 2, 5)),
    )
    yield "branches", convert(branches, normal(2, 3))
    yield "sparse", convert(pruned(), normal(1, 4, 4, 4), form="sparse")

    gru = keras.Sequential([keras.Input((5, 4)), layers.GRU(6, return_sequences=True), layers.Dense(3)])
    yield "gru", convert(gru, normal(2, 5, 4))
    words = keras.Sequential([keras.Input((5,), dtype="int32"), layers.Embedding(80, 16), layers.Dense(64)])
    yield "embedding_hybrid", convert(words, RANDOM.integers(80, size=(8, 5), dtype=np.int32), form="hybrid")
    stream = Stream()
    converter = tf.lite.TFLiteConverter.from_concrete_functions([stream.step.get_concrete_function()], stream)
    yield "variables", (converter.convert(), [normal(1, 4)])
