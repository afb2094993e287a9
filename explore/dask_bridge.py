"""Runs a sweep's commands on a Dask cluster. explore/remote.h describes the messages."""

import contextlib
import json
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

# Dask itself reruns the tasks of a worker that dies. These are for a command that is killed on its own.
RETRIES = 2


class ClusterError(Exception):
    """A command failed, or Dask did."""


def _explain(error: Exception) -> str:
    if isinstance(error, subprocess.CalledProcessError):
        return f"a worker failed: {(error.stderr or '').strip() or f'status {error.returncode}'}"
    if isinstance(error, FileNotFoundError):
        return f"a worker cannot find {error.filename}; workers need it and the models at the same paths"
    return f"Dask failed: {type(error).__name__}: {error}"


def _reply(channel: socket.socket, **message: object) -> None:
    channel.sendall(json.dumps(message).encode() + b"\n")


def run_commands(client: Any, commands: Sequence[Sequence[str]], deliver: Callable[[int, str], None]) -> None:
    """Hands over each command's index and output as it ends."""
    from distributed import as_completed

    # The task is the standard library's own function, so workers need no Python package of ours.
    futures = client.map(
        subprocess.run,
        commands,
        key="vtakit",
        pure=False,
        retries=RETRIES,
        check=True,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    index_of = {future.key: index for index, future in enumerate(futures)}
    try:
        for future in as_completed(futures):
            try:
                output = future.result().stdout
            except Exception as error:
                raise ClusterError(_explain(error)) from error
            deliver(index_of[future.key], output)
    finally:
        if client.status == "running":
            client.cancel(futures)


def serve(client: Any, channel: socket.socket) -> None:
    """Answers the requests on `channel` until the sweep closes it, or a command fails."""

    def deliver(index: int, output: str) -> None:
        _reply(channel, index=index, output=output)

    with channel.makefile("rb") as requests:
        try:
            for request in requests:
                run_commands(client, json.loads(request), deliver)
        except ClusterError as error:
            _reply(channel, error=str(error))


def main(scheduler: str) -> None:
    channel = socket.socket(fileno=sys.stdin.fileno())
    try:
        from distributed import Client

        client = Client(scheduler)
    except ImportError:
        advice = "pip install distributed, or set VTAKIT_PYTHON to a Python that has it"
        return _reply(channel, error=f"{sys.executable} has no Dask: {advice}")
    except (OSError, ValueError) as error:
        return _reply(channel, error=f"cannot reach the scheduler {scheduler}: {error}")
    with client:
        serve(client, channel)


if __name__ == "__main__":
    # A sweep that is killed takes its end of the channel with it, and has no use for a traceback.
    with contextlib.suppress(ConnectionError, KeyboardInterrupt):
        main(sys.argv[1])
