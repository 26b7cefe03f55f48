#include "prose.h"
#include "zstd.h"

int main(void) {
  size_t size = 2000000;
  unsigned char *text = prose(size), *packed = malloc(size), *unpacked = malloc(size);
  for (int level = 1; level <= 12; level++) {
    size_t packed_size = ZSTD_compress(packed, size, text, size, level);
    if (ZSTD_decompress(unpacked, size, packed, packed_size) != size || memcmp(text, unpacked, size)) return 1;
    printf("%zu\n", packed_size);
  }
}
