/* The C interface of the original VTA driver, over any of vtakit's devices. Link with -lvta_driver.
 *
 * The first call opens the device, as these variables ask, and the process keeps it until it ends:
 *   VTAKIT_DEVICE      sim (the default), rtl, uio, xrt:FILE.xclbin or litex
 *   VTAKIT_CONFIG      what the program was built for, which must be given: classic, extended,
 *                      modern, or a file such as vta_config.json
 *   VTAKIT_MEMORY_MIB  the room for all allocations, up to 4096: by default 256, or a board's DMA
 *                      memory if that is less
 *
 * The interface has no place for a reason, so a call that fails writes one to stderr. Any thread may call.
 */
#ifndef VTAKIT_VTA_DRIVER_H
#define VTAKIT_VTA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { VTA_NOT_CACHED = 0, VTA_CACHED = 1 };

typedef void* VTADeviceHandle;
typedef uint32_t vta_phy_addr_t;

/* NULL on failure. All handles share one accelerator, which is reset when there was no other handle. */
VTADeviceHandle VTADeviceAlloc(void);
void VTADeviceFree(VTADeviceHandle handle);

/* Returns 0 when the program is done. Returns 1, with the accelerator reset, after a fault, a deadlock or a
 * time-out. Those are found by the hardware and by its lack of progress, so `wait_cycles` is not needed.
 * It refuses a program with a LOAD or a STORE that does not lie within one allocation. */
int VTADeviceRun(VTADeviceHandle handle, vta_phy_addr_t program_address, uint32_t instruction_count,
                 uint32_t wait_cycles);

/* NULL on failure. On the device it starts on 4 KiB, or on a weight element if that is larger. Whatever
 * `cached` says, the memory is coherent: a run sees all that the host wrote, and the host all that it stored.
 */
void* VTAMemAlloc(size_t size_bytes, int cached);
/* NULL is allowed. */
void VTAMemFree(void* allocation);

/* Of any pointer into an allocation; 0 for another pointer. */
vta_phy_addr_t VTAMemGetPhyAddr(void* pointer);

void VTAMemCopyFromHost(void* destination, const void* source, size_t size_bytes);
void VTAMemCopyToHost(void* destination, const void* source, size_t size_bytes);

/* With coherent memory these two have nothing to do. */
void VTAFlushCache(void* pointer, vta_phy_addr_t address, int size_bytes);
void VTAInvalidateCache(void* pointer, vta_phy_addr_t address, int size_bytes);

#ifdef __cplusplus
}
#endif

#endif
