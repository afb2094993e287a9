/* Replays a recorded stream through the original driver's interface alone, and checks its results.
 *
 *   original_replay PROGRAM_ADDRESS COUNT {memory|expect ADDRESS FILE}...
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vtakit/vta_driver.h>

struct image {
  int is_expected;
  vta_phy_addr_t address;
  const char* file;
  char* bytes;
  size_t size;
};

static void check(int condition, const char* complaint, const char* subject) {
  if (condition) return;
  fprintf(stderr, "%s%s\n", complaint, subject);
  exit(1);
}

static struct image read_image(char** words) {
  struct image image = {strcmp(words[0], "expect") == 0, strtoul(words[1], NULL, 10), words[2], NULL, 0};
  FILE* file = fopen(image.file, "rb");
  check(file && fseek(file, 0, SEEK_END) == 0, "cannot open ", image.file);
  image.size = ftell(file);
  image.bytes = malloc(image.size);
  check(fseek(file, 0, SEEK_SET) == 0 && fread(image.bytes, 1, image.size, file) == image.size,
        "cannot read ", image.file);
  fclose(file);
  return image;
}

int main(int argc, char** argv) {
  check(argc > 3 && argc % 3 == 0, "wrong usage", "");
  const int count = argc / 3 - 1;
  struct image images[count];
  size_t end = 0;
  for (int i = 0; i < count; ++i) {
    images[i] = read_image(&argv[3 + 3 * i]);
    if (images[i].address + images[i].size > end) end = images[i].address + images[i].size;
  }

  /* The stream's addresses are fixed, so one allocation must cover them all. */
  char* dram = VTAMemAlloc(end, VTA_CACHED);
  check(dram != NULL, "no memory", "");
  const vta_phy_addr_t base = VTAMemGetPhyAddr(dram);
  for (const struct image* image = images; image < images + count; ++image) {
    check(image->address >= base, "the allocation starts above ", image->file);
    char* place = dram + (image->address - base);
    check(VTAMemGetPhyAddr(place) == image->address, "the address is wrong for ", image->file);
    if (image->is_expected) continue;
    VTAMemCopyFromHost(place, image->bytes, image->size);
    VTAFlushCache(place, image->address, (int)image->size);
  }

  VTADeviceHandle device = VTADeviceAlloc();
  const int status = VTADeviceRun(device, strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10), 1U << 31);
  check(status == 0, "the run failed", "");

  size_t compared = 0;
  for (const struct image* image = images; image < images + count; ++image) {
    if (image->is_expected) {
      char* place = dram + (image->address - base);
      char* result = malloc(image->size);
      VTAInvalidateCache(place, image->address, (int)image->size);
      VTAMemCopyToHost(result, place, image->size);
      check(memcmp(result, image->bytes, image->size) == 0, "DRAM differs from ", image->file);
      compared += image->size;
      free(result);
    }
    free(image->bytes);
  }
  VTADeviceFree(device);
  VTAMemFree(dram);
  printf("%zu bytes match\n", compared);
  return 0;
}
