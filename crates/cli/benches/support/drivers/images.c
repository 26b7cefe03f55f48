#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_NO_SIMD
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum { SIDE = 900, BYTES = SIDE * SIDE * 3 };
static unsigned char pixels[BYTES], file[2 * BYTES];
static int file_size;

static void append(void *context, void *bytes, int size) {
  memcpy(file + file_size, bytes, size);
  file_size += size;
}

static void decode(void) {
  int width, height, channels;
  unsigned char *decoded = stbi_load_from_memory(file, file_size, &width, &height, &channels, 3);
  unsigned sum = 0;
  for (int at = 0; at < BYTES; at++) sum = sum * 33 + decoded[at];
  printf("%d %u\n", file_size, sum);
  file_size = 0;
}

int main(void) {
  for (int at = 0; at < BYTES; at++) {
    int x = at / 3 % SIDE, y = at / 3 / SIDE;
    pixels[at] = (x * x + y * y) / (300 + at % 3 * 170) + (x / 40 ^ y / 25) * 9;
  }
  stbi_write_png_to_func(append, 0, SIDE, SIDE, 3, pixels, 0);
  decode();
  for (int quality = 35; quality < 100; quality += 30) {
    stbi_write_jpg_to_func(append, 0, SIDE, SIDE, 3, pixels, quality);
    decode();
  }
}
