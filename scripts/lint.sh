#!/usr/bin/env bash
# Runs every linter. clang-tidy and mypy read the build folder, so build first.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh lint

git ls-files -z '*.cc' '*.c' '*.h' | xargs -0 clang-format-19 --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
# The manual's worked examples still apply, or have been applied.
for example in examples/*/*.patch; do
  git apply --check --reverse "$example" 2>/dev/null || git apply --check "$example"
done
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/python scripts/rtl/lint.py
git ls-files -z '*.py' ':!python' ':!tests' | xargs -0 .venv/bin/mypy
.venv/bin/mypy --package vtakit
.venv/bin/python scripts/tidy.py
