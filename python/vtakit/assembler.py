"""Write a VTA program by hand: its data in DRAM, its instructions and their tokens.

Every method emits one instruction of the manual's instruction set, and everything counts elements.
"""

from __future__ import annotations

import enum
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np
import numpy.typing as npt

from . import _native
from ._config import Config, ConfigLike
from ._native import Alu, Error, Memory, Opcode, Setting

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["NEXT", "PREV", "Alu", "Assembler", "Launch", "Loop", "Memory", "MicroOp", "Region", "Side"]


class Side(enum.Flag):
    """A module's neighbours, in the order load, compute, store."""

    NONE = 0
    PREV = 1
    NEXT = 2


PREV = Side.PREV
NEXT = Side.NEXT


class Tokens(TypedDict, total=False):
    """Whom an instruction waits for before it starts, and whom it tells when it is done."""

    pop: Side
    push: Side


class MicroOp(NamedTuple):
    dst: int = 0
    src: int = 0
    wgt: int = 0


class Loop(NamedTuple):
    """A counter around the micro-ops, and what each of its steps adds to their indices."""

    extent: int = 1
    dst: int = 0
    src: int = 0
    wgt: int = 0


_ONCE = Loop()


@dataclass(frozen=True)
class Region:
    """Elements of one memory's size in DRAM."""

    memory: Memory
    base: int
    count: int


@dataclass(frozen=True)
class Launch:
    """A program that has run. `launch[region]` is what the region then held, one element a row."""

    config: Config
    dram: bytes
    cycles: int
    counters: dict[str, int]

    def __getitem__(self, region: Region) -> npt.NDArray[Any]:
        size = self.config.element_bytes(region.memory)
        content = self.dram[region.base * size : (region.base + region.count) * size]
        return _to_array(self.config, region.memory, content)


class Assembler:
    """A program and its data. It prints as its disassembly."""

    def __init__(self, config: ConfigLike = "modern") -> None:
        self.config = Config(config)
        self._dram = bytearray()
        self._instructions: list[bytes] = []

    def data(self, memory: Memory, array: npt.ArrayLike) -> Region:
        """Places an array whose last axes are those of the memory's element. It packs WGT_4BIT's values."""
        values = np.asarray(array)
        dtype, shape = _element_type(self.config, memory)
        if values.shape[-len(shape) :] != shape:
            raise Error(f"{memory.name} data must end in the axes {shape}, but has the shape {values.shape}")
        content = values.astype(dtype).tobytes()
        if memory == Memory.WGT_4BIT:
            dtype, content = "int4", _pack_nibbles(content)
        if not np.array_equal(_to_array(self.config, memory, content).ravel(), values.ravel()):
            raise Error(
                f"{memory.name} data must fit {dtype}, but runs from {values.min()} to {values.max()}"
            )
        return self._place(memory, content)

    def micro_ops(self, micro_ops: Iterable[tuple[int, int, int]]) -> Region:
        """Places micro-ops, which a `load` then brings on chip."""
        return self._place(Memory.UOP, _native.encode_micro_ops(self.config._native, list(micro_ops)))

    def segments(self, values: npt.ArrayLike, slopes: npt.ArrayLike) -> Region:
        """Places the table of INTERPOLATE: a 16-bit value and a 16-bit slope for each segment."""
        pairs = np.stack(np.broadcast_arrays(values, slopes), axis=-1)
        if not np.array_equal(pairs.astype("<i2"), pairs):
            raise Error(f"values and slopes must fit int16, but run from {pairs.min()} to {pairs.max()}")
        return self._place(Memory.TABLE, pairs.astype("<i2").tobytes())

    def reserve(self, count: int, memory: Memory = Memory.OUT) -> Region:
        """Makes room for `count` elements of results, or of their OUT_LOW or OUT_HIGH bytes."""
        return self._place(memory, bytes(count * self.config.element_bytes(memory)))

    def load(
        self,
        region: Region,
        sram: int = 0,
        *,
        offset: int = 0,
        rows: int = 1,
        columns: int | None = None,
        stride: int | None = None,
        pad: tuple[int, int, int, int] = (0, 0, 0, 0),
        **tokens: Unpack[Tokens],
    ) -> None:
        """Copies `rows` of `columns` elements, by default all. `pad` is top, bottom, left, right."""
        fields = _transfer(region, sram, offset, rows, columns, stride)
        if any(pad):
            fields |= zip(("y_pad_before", "y_pad_after", "x_pad_before", "x_pad_after"), pad, strict=True)
        self._emit(Opcode.LOAD, tokens, fields, memory=region.memory)

    def store(
        self,
        region: Region,
        sram: int = 0,
        *,
        offset: int = 0,
        rows: int = 1,
        columns: int | None = None,
        stride: int | None = None,
        **tokens: Unpack[Tokens],
    ) -> None:
        """Copies one byte of each lane of ACC elements into a reserved region, whose memory says which."""
        fields = _transfer(region, sram, offset, rows, columns, stride)
        self._emit(Opcode.STORE, tokens, fields, memory=region.memory)

    def reset(
        self, micro_ops: range, outer: Loop = _ONCE, inner: Loop = _ONCE, **tokens: Unpack[Tokens]
    ) -> None:
        """acc[dst] = 0"""
        self._emit(Opcode.GEMM, tokens, _loops(micro_ops, outer, inner) | {"reset": 1})

    def gemm(
        self,
        micro_ops: range,
        outer: Loop = _ONCE,
        inner: Loop = _ONCE,
        *,
        overwrite: bool = False,
        depthwise: bool = False,
        **tokens: Unpack[Tokens],
    ) -> None:
        """acc[dst] += inp[src] @ wgt[wgt].T. The flags need the extensions of their names."""
        fields = _loops(micro_ops, outer, inner) | {"wgt_out": outer.wgt, "wgt_in": inner.wgt}
        if overwrite or depthwise:
            self._emit(Opcode.GEMMX, tokens, fields | {"overwrite": overwrite, "depthwise": depthwise})
        else:
            self._emit(Opcode.GEMM, tokens, fields)

    def alu(
        self,
        operation: Alu,
        micro_ops: range,
        outer: Loop = _ONCE,
        inner: Loop = _ONCE,
        *,
        imm: int | None = None,
        **tokens: Unpack[Tokens],
    ) -> None:
        """acc[dst] = operation(acc[dst], imm), or with acc[src] if there is no `imm`."""
        operands = {"use_imm": imm is not None, "imm": imm or 0}
        self._emit(Opcode.ALU, tokens, _loops(micro_ops, outer, inner) | operands, operation)

    def set_pad_value(self, value: int, **tokens: Unpack[Tokens]) -> None:
        self._emit(Opcode.SET, tokens, {"setting": Setting.PAD_VALUE, "value0": value})

    def set_clamp(self, low: int, high: int, **tokens: Unpack[Tokens]) -> None:
        self._emit(Opcode.SET, tokens, {"setting": Setting.CLAMP, "value0": low, "value1": high})

    def finish(self, **tokens: Unpack[Tokens]) -> None:
        self._emit(Opcode.FINISH, tokens, {})

    def run(self, device: str = "sim", *, verify: bool = True) -> Launch:
        """Runs on a reset device. On `sim`, `verify` refuses races and reads of what was never written."""
        if not self._instructions:
            raise Error("the program is empty")
        data = _padded(self._dram, len(self._instructions[0]))
        image = b"".join([data, *self._instructions])
        dram, report = _native.launch(
            self.config._native, image, len(data), len(self._instructions), device, verify
        )
        return Launch(self.config, dram, **json.loads(report))

    def __str__(self) -> str:
        return _native.disassemble(self.config._native, b"".join(self._instructions))

    def _place(self, memory: Memory, content: bytes) -> Region:
        size = self.config.element_bytes(memory)
        self._dram = _padded(self._dram, size)
        region = Region(memory, len(self._dram) // size, len(content) // size)
        self._dram += content
        return region

    def _emit(
        self,
        opcode: Opcode,
        tokens: Tokens,
        fields: dict[str, int],
        operation: Alu = Alu.MIN,
        memory: Memory = Memory.UOP,
    ) -> None:
        if unknown := tokens.keys() - {"pop", "push"}:
            raise TypeError(f"unexpected keyword arguments: {', '.join(sorted(unknown))}")
        pop, push = tokens.get("pop", Side.NONE), tokens.get("push", Side.NONE)
        flags = {
            "pop_prev": PREV in pop,
            "pop_next": NEXT in pop,
            "push_prev": PREV in push,
            "push_next": NEXT in push,
        }
        numbers = {name: int(value) for name, value in (fields | flags).items()}
        self._instructions.append(
            _native.encode_instruction(self.config._native, opcode, numbers, operation, memory)
        )


def _padded(content: bytearray, multiple: int) -> bytearray:
    return content + bytes(-len(content) % multiple)


def _element_type(config: Config, memory: Memory) -> tuple[str, tuple[int, ...]]:
    return {
        Memory.UOP: ("uint8", (config.element_bytes(Memory.UOP),)),
        Memory.WGT: ("int8", (config.block_out, config.block_in)),
        Memory.INP: ("int8", (config.batch, config.block_in)),
        Memory.ACC: ("int32", (config.batch, config.block_out)),
        Memory.OUT: ("int8", (config.batch, config.block_out)),
        Memory.ACC_8BIT: ("int8", (config.batch, config.block_out)),
        Memory.TABLE: ("int8", (4,)),
        Memory.WGT_4BIT: ("int8", (config.block_out, config.block_in)),
        Memory.OUT_LOW: ("int8", (config.batch, config.block_out)),
        Memory.OUT_HIGH: ("int8", (config.batch, config.block_out)),
    }[memory]


def _pack_nibbles(content: bytes) -> bytes:
    values = np.frombuffer(content, np.uint8)
    return (values[0::2] & 15 | values[1::2] << 4).tobytes()


def _to_array(config: Config, memory: Memory, content: bytes) -> npt.NDArray[Any]:
    dtype, shape = _element_type(config, memory)
    values = np.frombuffer(content, dtype)
    if memory == Memory.WGT_4BIT:
        values = np.stack([values << 4, values], axis=-1) >> 4
    return values.reshape(-1, *shape).copy()


def _transfer(
    region: Region, sram: int, offset: int, rows: int, columns: int | None, stride: int | None
) -> dict[str, int]:
    columns = (region.count - offset) // max(rows, 1) if columns is None else columns
    stride = columns if stride is None else stride
    end = offset + (rows - 1) * stride + columns
    if offset < 0 or end > region.count:
        raise Error(
            f"elements {offset} to {end - 1} do not lie in a {region.memory.name} region of {region.count}"
        )
    return {
        "sram_base": sram,
        "dram_base": region.base + offset,
        "y_size": rows,
        "x_size": columns,
        "x_stride": stride,
    }


def _loops(micro_ops: range, outer: Loop, inner: Loop) -> dict[str, int]:
    if micro_ops.step != 1:
        raise Error(f"an instruction runs neighbouring micro-ops, not {micro_ops}")
    return {
        "uop_begin": micro_ops.start,
        "uop_end": micro_ops.stop,
        "iter_out": outer.extent,
        "iter_in": inner.extent,
        "dst_out": outer.dst,
        "dst_in": inner.dst,
        "src_out": outer.src,
        "src_in": inner.src,
    }
