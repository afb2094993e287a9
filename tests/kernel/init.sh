#!/busybox sh
# shellcheck shell=dash
# The guest's first process.
/busybox mkdir -p /bin /proc /sys /dev
/busybox --install -s /bin
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
uname -srm
insmod /uio.ko && insmod /uio_pdrv_genirq.ko of_id=generic-uio && /kernel_guest /model.vta /input.npy &&
  grep vta /proc/interrupts && echo 'The guest passed.'
poweroff -f
