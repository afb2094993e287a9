#!/usr/bin/env bash
# Fuzzes vtakit's file readers under ASan and UBSan.   Usage: fuzz.sh [MINUTES EACH] [TARGET...]
# Corpora grow in build-fuzz/corpus, and inputs that break a reader land in build-fuzz/found.
set -euo pipefail
cd "$(dirname "$0")/.."
minutes=${1:-20}
targets=("${@:2}")
((${#targets[@]})) || targets=(onnx tflite oneflow module npy config schedule stream)

scripts/setup.sh fuzz
cmake --preset fuzz >/dev/null
cmake --build build-fuzz --target fuzz

mkdir -p build-fuzz/found
failed=()
for target in "${targets[@]}"; do
  export VTAKIT_FUZZ_TARGET=$target
  corpus=build-fuzz/corpus/$target
  VTAKIT_FUZZ_SEEDS=$corpus build-fuzz/bin/fuzz
  # One fault does not end the run, and may leave the status at zero.
  build-fuzz/bin/fuzz "$corpus" -max_total_time=$((minutes * 60)) -timeout=60 -rss_limit_mb=2048 -len_control=0 \
    -fork=1 -ignore_crashes=1 -artifact_prefix="build-fuzz/found/$target-" || failed+=("$target")
done

rm -f build-fuzz/found/*-slow-unit-*
if compgen -G 'build-fuzz/found/*'; then
  echo "To see a fault: VTAKIT_FUZZ_TARGET=TARGET build-fuzz/bin/fuzz FILE" >&2
  exit 1
fi
if ((${#failed[@]})); then
  echo "libFuzzer failed on: ${failed[*]}" >&2
  exit 1
fi
echo "Nothing was found."
