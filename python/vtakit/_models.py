"""Models before they are compiled."""

import os
import tempfile
from typing import Any, Protocol, TypeAlias

from . import _native
from ._config import StrPath
from ._data import Port, to_ports


class OnnxProto(Protocol):
    """What vtakit needs of an onnx.ModelProto."""

    def SerializeToString(self) -> bytes: ...


ModelLike: TypeAlias = "Model | StrPath | bytes | OnnxProto"


class Model:
    """An ONNX or TFLite model, as a path or bytes; an onnx.ModelProto; or a folder that OneFlow saved.

    It is read at once, so the files may go afterwards.
    """

    def __init__(self, source: ModelLike) -> None:
        self._native: _native.Model
        if isinstance(source, Model):
            self._native = source._native
        elif isinstance(source, str | os.PathLike):
            self._native = _native.Model.open(source)
        elif isinstance(source, bytes):
            self._native = _native.Model.parse(source)
        elif hasattr(source, "SerializeToString"):
            self._native = _native.Model.parse(source.SerializeToString())
        else:
            raise _native.Error(
                f"a {type(source).__name__} is no model: export it to ONNX, as torch.onnx.export does, "
                "or give a graph of OneFlow's to vtakit.from_oneflow"
            )
        # What it was read from, which nothing that is made of it may be saved over.
        self._files: list[StrPath] = [*(source._files if isinstance(source, Model) else self._native.files())]

    @property
    def inputs(self) -> list[Port]:
        return to_ports(self._native.inputs())


def from_oneflow(graph: Any) -> Model:
    """The model of a live oneflow.nn.Graph, which has been called once."""
    import oneflow

    if not isinstance(graph, oneflow.nn.Graph):
        raise _native.Error(f"a {type(graph).__name__} is no oneflow.nn.Graph: wrap the module in one")
    if not graph.is_compiled:
        raise _native.Error("the graph has no shapes yet: call it once on an input")
    with tempfile.TemporaryDirectory() as scratch:
        folder = os.path.join(scratch, "graph")
        oneflow.save(graph, folder)
        return Model(folder)
