#include "bzlib.h"
#include "prose.h"

int main(void) {
  unsigned size = 2000000, packed_size = size, unpacked_size = size;
  char *text = (char *)prose(size), *packed = malloc(size), *unpacked = malloc(size);
  if (BZ2_bzBuffToBuffCompress(packed, &packed_size, text, size, 9, 0, 0) != BZ_OK) return 1;
  if (BZ2_bzBuffToBuffDecompress(unpacked, &unpacked_size, packed, packed_size, 0, 0) != BZ_OK) return 1;
  printf("%u\n", packed_size);
  return memcmp(text, unpacked, size) != 0;
}
