"""Programs that are written by hand, against NumPy."""

import re

import numpy as np
import pytest
from helpers import ROOT

import vtakit
from vtakit.assembler import NEXT, PREV, Alu, Assembler, Loop, Memory, MicroOp, Side

ROWS = np.arange(-32, 32).reshape(4, 1, 16)


def copy_through_the_array(asm, ready=NEXT):
    """Pads two rows of two elements on the left, and multiplies them by the identity."""
    asm.set_pad_value(7)
    asm.load(asm.data(Memory.WGT, np.eye(16)))
    asm.load(asm.data(Memory.INP, ROWS), rows=2, pad=(0, 0, 1, 0), push=ready)
    asm.load(asm.micro_ops([MicroOp()]))
    asm.gemm(range(1), Loop(6, dst=1, src=1), overwrite=True, pop=PREV if ready else Side.NONE, push=NEXT)
    result = asm.reserve(6)
    asm.store(result, pop=PREV, push=PREV)
    asm.finish(pop=NEXT)
    return result


def test_padding_and_extensions():
    asm = Assembler()
    result = copy_through_the_array(asm)
    launch = asm.run()
    np.testing.assert_array_equal(launch[result], np.insert(ROWS, [0, 2], 7, axis=0))
    assert launch.counters["gemm_counter"] == 6
    assert "GEMMX" in str(asm)


def test_the_alu_takes_a_second_row():
    asm = Assembler("classic")
    asm.load(asm.data(Memory.ACC, ROWS))
    asm.load(asm.micro_ops([MicroOp(dst=0, src=2)]))
    asm.alu(Alu.ADD, range(1), Loop(2, dst=1, src=1), push=NEXT)
    result = asm.reserve(2)
    asm.store(result, pop=PREV, push=PREV)
    asm.finish(pop=NEXT)
    np.testing.assert_array_equal(asm.run()[result], ROWS[:2] + ROWS[2:])


def test_packed_weights_feed_an_interpolated_function_that_is_stored_in_two_planes():
    random = np.random.default_rng(0)
    inputs, weights = random.integers(-128, 128, (4, 1, 16)), random.integers(-8, 8, (1, 16, 16))
    # |x - 128 * 16| in segments of 16, whose ends carry on the two straight lines.
    starts = 16 * np.arange(256) - 2048
    each = Loop(4, dst=1, src=1)

    asm = Assembler("modern")
    packed = asm.data(Memory.WGT_4BIT, weights)
    low, high = asm.reserve(4, Memory.OUT_LOW), asm.reserve(4, Memory.OUT_HIGH)
    asm.load(asm.data(Memory.INP, inputs))
    asm.load(packed, push=NEXT)
    asm.load(asm.micro_ops([MicroOp()]))
    asm.load(asm.segments(np.abs(starts), np.where(starts < 0, -1, 1)))
    asm.gemm(range(1), each, overwrite=True, pop=PREV)
    asm.alu(Alu.SHR, range(1), each, imm=-12)
    asm.set_clamp(-32768, 32767)
    asm.alu(Alu.INTERPOLATE, range(1), each, imm=12, push=NEXT)
    asm.store(low, pop=PREV)
    asm.store(high)
    asm.finish()
    launch = asm.run()

    result = 256 * launch[high].astype(int) + launch[low] + 128
    np.testing.assert_array_equal(result, np.abs(inputs @ weights[0].T - 2048))
    np.testing.assert_array_equal(launch[packed], weights)
    assert launch.counters["wgt_load_nbytes"] == 128


def test_a_weight_that_does_not_fit_four_bits_is_refused():
    with pytest.raises(vtakit.Error, match="must fit int4, but runs from 8 to 8"):
        Assembler("modern").data(Memory.WGT_4BIT, np.full((16, 16), 8))


def test_the_numbers_are_those_of_the_manual():
    manual = (ROOT / "docs/isa.md").read_text()
    operations = re.findall(r"^\| (\d+) (\w+) \|", manual.split("## ALU")[1].split("##")[0], re.MULTILINE)
    memories = re.findall(r"^\| (\d+) \| (\w+) \|", manual, re.MULTILINE)
    assert [(str(int(each)), each.name) for each in Alu] == operations
    assert [(str(int(each)), each.name) for each in Memory] == memories
    assert vtakit.Config().depth(3) == vtakit.Config().depth(Memory.ACC) == 2048


def test_a_missing_token_is_reported():
    asm = Assembler()
    copy_through_the_array(asm, ready=Side.NONE)
    with pytest.raises(vtakit.Error, match="INP|WGT"):
        asm.run()


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda asm: asm.data(Memory.INP, np.zeros((4, 16))), r"must end in the axes \(1, 16\)"),
        (lambda asm: asm.data(Memory.INP, 10 * ROWS), "must fit int8, but runs from -320 to 310"),
        (lambda asm: asm.load(asm.data(Memory.INP, ROWS), columns=5), "do not lie in a INP region of 4"),
        (
            lambda asm: asm.load(asm.data(Memory.INP, ROWS), pad=(16, 0, 0, 0)),
            "y_pad_before is 16.*from 0 to 15",
        ),
        (lambda asm: asm.micro_ops([MicroOp(dst=2048)]), "2048"),
        (lambda asm: asm.run(), "the program is empty"),
    ],
)
def test_a_slip_is_named_at_once(slip, message):
    with pytest.raises(vtakit.Error, match=message):
        slip(Assembler())
