"""Brings up the DDR3 through the bridge, which is the work of the BIOS in a LiteX system with a processor."""

import itertools
import json
import random
import runpy
import time
from pathlib import Path
from typing import Any

# Two bursts on the widest DRAM.
PATTERN_WORDS = 32
# The start-up sequence gives its pauses in cycles. No clock here is slower than this.
SLOWEST_CLOCK_HZ = 25e6


def start_chip(bus: Any, sequence_file: Path) -> None:
    """JEDEC's reset and mode registers, as LiteDRAM wrote them out for this clock."""
    generated, registers = runpy.run_path(str(sequence_file)), bus.regs
    registers.sdram_dfii_control.write(0)
    for _, address, bank, command, pause_cycles in generated["init_sequence"]:
        registers.sdram_dfii_pi0_address.write(address)
        registers.sdram_dfii_pi0_baddress.write(bank)
        if command & generated["dfii_command_cs"]:
            registers.sdram_dfii_pi0_command.write(command)
            registers.sdram_dfii_pi0_command_issue.write(1)
        else:
            registers.sdram_dfii_control.write(command)
        registers.sdram_dfii_control.read()  # A write gets no answer, so only now has it arrived.
        time.sleep(pause_cycles / SLOWEST_CLOCK_HZ)
    registers.sdram_dfii_control.write(generated["dfii_control_sel"])


def set_lanes(bus: Any, lane_mask: int, bitslip: int, delay: int) -> None:
    registers = bus.regs
    registers.ddrphy_dly_sel.write(lane_mask)
    for reset, step, count in [
        (registers.ddrphy_rdly_dq_bitslip_rst, registers.ddrphy_rdly_dq_bitslip, bitslip),
        (registers.ddrphy_rdly_dq_rst, registers.ddrphy_rdly_dq_inc, delay),
    ]:
        for register in [reset, *[step] * count]:
            register.write(1)
    # Selecting a lane pauses its strobe's logic, and all must resume together.
    for selected in [0xFF, 0]:
        registers.ddrphy_dly_sel.write(selected)


def sound_lanes(bus: Any, lanes: int, dice: random.Random) -> set[int]:
    """The byte lanes that read back a new pattern, and see its strobe."""
    start = bus.mems.main_ram.base
    pattern = [dice.getrandbits(32) for _ in range(PATTERN_WORDS)]
    bus.write(start, pattern)
    bus.regs.ddrphy_burstdet_clr.write(1)
    read = bus.read(start, PATTERN_WORDS)
    errors = b"".join(
        (ours ^ theirs).to_bytes(4, "little") for ours, theirs in zip(pattern, read, strict=True)
    )
    strobes = bus.regs.ddrphy_burstdet_seen.read()
    return {lane for lane in range(lanes) if strobes >> lane & 1 and not any(errors[lane::lanes])}


def level_reads(bus: Any, lanes: int, bitslips: int, delays: int) -> None:
    """Tries every bitslip and delay, and gives each lane the middle of its longest run of sound delays."""
    dice = random.Random(0)
    sound = {}
    for setting in itertools.product(range(bitslips), range(delays)):
        set_lanes(bus, 2**lanes - 1, *setting)
        sound[setting] = sound_lanes(bus, lanes, dice)
    for lane in range(lanes):
        groups = itertools.groupby(sound, key=lambda setting: (setting[0], lane in sound[setting]))  # noqa: B023
        runs = [list(settings) for (_, works), settings in groups if works]
        if not runs:
            raise SystemExit(
                f"no delay makes DRAM's byte lane {lane} work; check the board's chip, or raise CLOCK_MHZ"
            )
        best = max(runs, key=len)
        bitslip, delay = best[len(best) // 2]
        set_lanes(bus, 1 << lane, bitslip, delay)
        print(f"DRAM lane {lane}: bitslip {bitslip}, delay {delay}, of {len(best)} that work")


def test_memory(bus: Any) -> None:
    """A pattern at each power of two, so that a dead address line shows as well as a data line."""
    memory, dice = bus.mems.main_ram, random.Random(1)
    offsets = [
        0,
        *(1 << bit for bit in range((4 * PATTERN_WORDS).bit_length() - 1, memory.size.bit_length() - 1)),
    ]
    patterns = {offset: [dice.getrandbits(32) for _ in range(PATTERN_WORDS)] for offset in offsets}
    for offset, pattern in patterns.items():
        bus.write(memory.base + offset, pattern)
    for offset, pattern in patterns.items():
        if bus.read(memory.base + offset, PATTERN_WORDS) != pattern:
            raise SystemExit(f"DRAM loses what is written at {offset:#x}; check the chip in the board's file")


def bring_up(bus: Any, build: Path) -> None:
    """Does nothing if that has been done since the bitstream was loaded."""
    if bus.regs.host_dram_bytes.read() != 0:
        return
    start_chip(bus, build / "dram_init.py")
    level_reads(bus, **json.loads((build / "phy.json").read_text()))
    test_memory(bus)
    bus.regs.host_dram_bytes.write(bus.mems.main_ram.size)
