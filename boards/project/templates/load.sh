#!/bin/sh
# Loads the design that lies beside this script, and hands the accelerator to the user who called sudo. Both last
# until the board restarts. `make load` runs it on the board. The argument, if any, stands for the root folder.
set -eu
cd "$(dirname "$0")"
root=${1:-}
overlay=$root/sys/kernel/config/device-tree/overlays/vtakit

# The device files of the accelerator, and of its DMA memory.
devices() {
  for name in "$root"/sys/class/uio/*/name; do
    if grep -qsE '^vta(@|$)' "$name"; then echo "$root/dev/$(basename "${name%/name}")"; fi
  done
  for node in "$root"/sys/class/drm/renderD*; do
    if grep -qs xlnx,zocl "$node/device/of_node/compatible"; then echo "$root/dev/dri/${node##*/}"; fi
  done
  for file in "$root/dev/vta-dma" "$root"/sys/class/u-dma-buf/vta-dma/sync_for_*; do
    if [ -e "$file" ]; then echo "$file"; fi
  done
}

# The driver locks the first of them.
devices | while read -r file; do
  flock -n "$file" true || { echo "the accelerator is in use: 'fuser -v $file' names by what" >&2; exit 1; }
done

if [ -d "$overlay" ]; then rmdir "$overlay"; fi
# A Kria boots with a design that holds the FPGA. Removing it fails where it has gone already.
if command -v xmutil >/dev/null; then xmutil unloadapp || true; fi

cp "{{bitstream}}" "$root/lib/firmware"
cp vta.dtbo "$root/lib/firmware/vtakit.dtbo"
mkdir "$overlay"
# Some kernels report success whatever happened. All forget the name of an overlay that failed.
printf vtakit.dtbo >"$overlay/path" || true
grep -q vtakit.dtbo "$overlay/path" || { echo 'the kernel refused the overlay; dmesg says why' >&2; exit 1; }

udevadm settle
devices | while read -r file; do chown "${SUDO_USER:-root}" "$file"; done
