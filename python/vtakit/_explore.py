"""Design-space sweeps, here or on a Dask cluster."""

import contextlib
import csv
import io
import json
import os
import shutil
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _dask_bridge, _native
from ._config import StrPath
from ._native import Error

Cell = int | float | str | None

_TEXT_COLUMNS = ("model", "status", "reason")


def explore(
    models: StrPath | Sequence[StrPath],
    space: StrPath | Mapping[str, Any] | None = None,
    output: StrPath | None = None,
    *,
    board: StrPath | None = None,
    budget: int | None = None,
    seed: int | None = None,
    confirm: int | None = None,
    energy: StrPath | Mapping[str, float] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    threads: int | None = None,
    client: Any = None,
) -> list[dict[str, Cell]]:
    """Sweeps as `vtakit explore` does, and returns the rows of its results.csv.

    Without `output`, no files are kept. With a `distributed.Client`, its workers do the measuring; they
    must see the program and the models at the same paths.
    """
    request = _native.ExploreRequest()
    request.shapes = dict(shapes or {})
    request.budget = budget
    request.seed = seed or 0
    request.confirm = confirm or 0
    if threads is not None:
        request.threads = threads
    if client is not None:
        request.set_cluster(_find_program(), lambda commands, deliver: _run_on(client, commands, deliver))
    with tempfile.TemporaryDirectory() as scratch:
        request.output = scratch if output is None else output
        request.set_files(
            [models] if isinstance(models, str | os.PathLike) else models,
            _as_file(space, Path(scratch, "space.json")) or "",
            board or "",
            _as_file(energy, Path(scratch, "energy.json")) or "",
        )
        table = io.StringIO(_native.explore(request).decode(errors="replace"), newline="")
    return [{name: _parse(name, text) for name, text in row.items()} for row in csv.DictReader(table)]


def _find_program() -> str:
    """What workers start: $VTAKIT, or the program that came with this package, or the one on PATH."""
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    name = os.environ.get("VTAKIT", "vtakit")
    program = shutil.which(name, path=folders)
    if program is None:
        raise Error(f"cannot find the program {name}; set VTAKIT to its path")
    return program


def _as_file(value: StrPath | Mapping[str, Any] | None, path: Path) -> StrPath | None:
    if not isinstance(value, Mapping):
        return value
    path.write_text(json.dumps(dict(value), default=list))
    return path


def _run_on(client: Any, commands: Sequence[Sequence[str]], deliver: Callable[[int, str], None]) -> None:
    try:
        _dask_bridge.run_commands(client, commands, deliver)
    except _dask_bridge.ClusterError as error:
        raise Error(str(error)) from error


def _parse(column: str, text: str) -> Cell:
    if column in _TEXT_COLUMNS:
        return text
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return text or None
