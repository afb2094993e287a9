#!/usr/bin/env python3
"""Runs Verilator's linter, with every warning on, over the RTL of the presets and of the tests' configs."""

from tools import BUILD, TEST_CONFIGS, run, write_sources


def main() -> None:
    for config in ["classic", "extended", "modern", *map(str, sorted(TEST_CONFIGS.glob("*.json")))]:
        folder = BUILD / "rtl-lint"
        files = write_sources(config, folder)
        run("verilator", "--lint-only", "-Wall", "--assert", "--top-module", "vta_top", *files, cwd=folder)


if __name__ == "__main__":
    main()
