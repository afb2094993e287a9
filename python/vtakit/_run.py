"""Compiling and running."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy.typing as npt

from . import _native
from ._config import Config, ConfigLike, StrPath
from ._data import Images, Port, Samples, to_image_options, to_ports, to_sources
from ._models import Model, ModelLike


@dataclass(frozen=True)
class Result:
    """A run's outputs, stacked as its samples were, and what `--report` writes. It prints as a table."""

    outputs: list[npt.NDArray[Any]]
    report: dict[str, Any]
    table: str = field(repr=False)

    def __str__(self) -> str:
        return self.table


class Session:
    """A module on a device, from `Module.session`. The device stays open from the first run until `close`."""

    def __init__(self, module: _native.Module, device: str, verify: bool, threads: int | None) -> None:
        self._ports = module.inputs()
        self._native = _native.OpenModule(module, device, verify, threads)

    def run(self, inputs: Samples, *, images: Images | None = None) -> Result:
        return self._run(_gather(self._ports, inputs, images))

    def _run(self, arrays: list[npt.NDArray[Any]]) -> Result:
        result = self._native.run(arrays)
        return Result(result.outputs, json.loads(result.report), result.text)

    def close(self) -> None:
        self._native.close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Module:
    """A compiled model, from `compile` or `load`. Threads may share one. It prints as a table."""

    def __init__(self, native: _native.Module, files: Sequence[StrPath] = ()) -> None:
        self._native = native
        self._files = list(files)

    @property
    def inputs(self) -> list[Port]:
        return to_ports(self._native.inputs())

    @property
    def outputs(self) -> list[Port]:
        return to_ports(self._native.outputs())

    @property
    def report(self) -> dict[str, Any]:
        """What `vtakit compile --report` writes."""
        return dict(json.loads(self._native.report()))

    def save(self, path: StrPath) -> None:
        _native.require_not_read([path], self._files)
        self._native.save(path)

    def run(
        self,
        inputs: Samples,
        *,
        images: Images | None = None,
        device: str = "sim",
        verify: bool = False,
        threads: int | None = None,
    ) -> Result:
        """Opens the device for this one call, and leaves it free for other modules and programs."""
        with self.session(device=device, verify=verify, threads=threads) as session:
            return session.run(inputs, images=images)

    def session(self, *, device: str = "sim", verify: bool = False, threads: int | None = None) -> Session:
        """For many runs, which then program the board and load the code and the weights only once."""
        return Session(self._native, device, verify, threads)

    def __str__(self) -> str:
        return self._native.text()


def compile(
    model: ModelLike,
    config: ConfigLike = "extended",
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    target: Literal["host", "aarch64", "armv7"] = "host",
    pins: Mapping[str, str] | None = None,
    schedules: StrPath | None = None,
    accelerator: bool = True,
    fallback: Literal["cpu", "cuda"] = "cpu",
) -> Module:
    """Compiles a model, as `vtakit compile` does."""
    settings = _native.CompileSettings(
        Config(config)._native, accelerator, target, dict(pins or {}), schedules, fallback
    )
    source = Model(model)
    files = [*source._files, os.path.abspath(schedules)] if schedules else source._files
    return Module(source._native.compile(dict(shapes or {}), settings), files)


def load(path: StrPath) -> Module:
    """Reads a .vta file. It holds native code, so trust it as you would a shared library."""
    return Module(_native.Module.load(path))


def run(
    model: ModelLike,
    inputs: Samples,
    config: ConfigLike = "extended",
    *,
    images: Images | None = None,
    device: str = "sim",
    verify: bool = False,
    threads: int | None = None,
    pins: Mapping[str, str] | None = None,
    fallback: Literal["cpu", "cuda"] = "cpu",
) -> Result:
    """Compiles a model for these very inputs and runs it, as `vtakit run` does."""
    native = Model(model)._native
    arrays = _gather(native.inputs(), inputs, images)
    if device == "cpu" and fallback == "cuda":
        raise _native.Error('the device cpu runs all of a model on the CPU; for the GPU, give device="cuda"')
    accelerator = device not in ("cpu", "cuda")
    settings = _native.CompileSettings(
        Config(config)._native,
        accelerator,
        _native.target_for(device),
        dict(pins or {}),
        None,
        "cuda" if device == "cuda" else fallback,
    )
    # A module without launches opens no device, whichever is named.
    with Session(
        native.compile_for(arrays, settings), device if accelerator else "sim", verify, threads
    ) as session:
        return session._run(arrays)


def _gather(ports: list[_native.Port], inputs: Samples, images: Images | None) -> list[npt.NDArray[Any]]:
    return _native.gather_inputs(ports, to_sources(inputs), to_image_options(images) if images else None)
