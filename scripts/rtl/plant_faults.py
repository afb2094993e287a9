#!/usr/bin/env python3
"""Plants faults in copies of the RTL, one at a time, and fails unless random programs catch each."""

import re
import sys
from typing import NamedTuple

from tools import BUILD, RTL_TEST, TEST_CONFIGS, attempt, run, write_sources

LOCKSTEP = "--gtest_filter=*Lockstep*/tiny"


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str


FAULTS = [
    Fault(
        "GEMM does not forward from three steps before",
        "vta_gemm.sv",
        "follows_q[3] ? written_q : acc_i",
        "acc_i",
    ),
    Fault(
        "the ALU keeps a source row that it has overwritten",
        "vta_alu_reads.sv",
        " && dst_q != src_q",
        "",
    ),
    Fault(
        "the window remembers the instruction before",
        "vta_operands.sv",
        "first_i ? '0 : seen_q[tap-1]",
        "seen_q[tap-1]",
    ),
    Fault(
        "LOAD pads the right of a row like its left",
        "vta_transfer.sv",
        "row.has_data ? transfer.x_pad_after",
        "row.has_data ? transfer.x_pad_before",
    ),
    Fault(
        "bursts run across pages",
        "vta_bursts.sv",
        "longest &= ~beats_t'(rest_q.address);",
        "",
    ),
    Fault(
        "STORE gives its token before the write response",
        "vta_store.sv",
        " && !(transfer.push_prev && port_i.in_flight)",
        "",
    ),
]


def main() -> None:
    run(RTL_TEST, LOCKSTEP)
    folder = BUILD / "rtl-faulty"
    missed = 0
    for fault in FAULTS:
        write_sources(str(TEST_CONFIGS / "tiny.json"), folder)
        text = (folder / fault.file).read_text()
        if text.count(fault.right) != 1:
            sys.exit(f"{fault.file} no longer has exactly one `{fault.right}`; update this script")
        (folder / fault.file).write_text(text.replace(fault.right, fault.wrong))

        result = attempt(RTL_TEST, LOCKSTEP, env={"VTAKIT_RTL_SOURCES": str(folder)})
        # A copy that does not build proves nothing.
        caught = result.returncode != 0 and "could not build" not in result.stdout
        first = re.search("the first to differ.*", result.stdout) or re.search("Which is.*", result.stdout)
        print(f"{'caught' if caught else 'MISSED'}: {fault.name}\n  {first[0] if first else ''}", flush=True)
        missed += not caught
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
