"""Writes fixtures.tar.xz: small TFLite models, with inputs and the outputs of LiteRT's reference kernels.

    pip install tensorflow-cpu==2.22.1 ai-edge-litert==2.4.1
    python tests/tflite/make_fixtures.py

Each folder has model.tflite, input_K.npy, expected_K.npy, and ports.json with what LiteRT says of the model.
"""

import io
import json
import tarfile
from pathlib import Path

import assembled
import converted
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def as_port(values, port):
    scale, zero_point = port["quantization"]
    if scale == 0 or not np.issubdtype(values.dtype, np.floating):
        return values.astype(port["dtype"])
    limits = np.iinfo(port["dtype"])
    return np.clip(np.round(values / scale) + zero_point, limits.min, limits.max).astype(port["dtype"])


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def files_of(model, inputs):
    operators = assembled.operators_of(model)
    kernels = OpResolverType.BUILTIN_REF
    if "LOCAL_RESPONSE_NORMALIZATION" in operators:
        # The reference kernel's window is one channel short. The optimised one agrees with TensorFlow.
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=kernels)
    ports = interpreter.get_input_details()
    for port, values in zip(ports, inputs, strict=True):
        interpreter.resize_tensor_input(port["index"], values.shape)
    interpreter.allocate_tensors()
    files = {"model.tflite": model}
    for k, (port, values) in enumerate(zip(ports, inputs, strict=True)):
        interpreter.set_tensor(port["index"], as_port(values, port))
        files[f"input_{k}.npy"] = npy(as_port(values, port))
    interpreter.invoke()
    results = interpreter.get_output_details()
    for k, port in enumerate(results):
        files[f"expected_{k}.npy"] = npy(interpreter.get_tensor(port["index"]))
    description = {
        "inputs": [port["name"] for port in ports],
        "outputs": [port["name"] for port in results],
        "operators": operators,
    }
    return files | {"ports.json": json.dumps(description).encode()}


def main():
    with tarfile.open(Path(__file__).with_name("fixtures.tar.xz"), "w:xz") as archive:
        for name, (model, inputs) in (dict(assembled.models()) | dict(converted.models())).items():
            print(name, len(model), flush=True)
            for file, content in files_of(model, inputs).items():
                entry = tarfile.TarInfo(f"{name}/{file}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))


if __name__ == "__main__":
    main()
