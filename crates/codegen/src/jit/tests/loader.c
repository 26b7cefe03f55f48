// Without arguments, prints the addresses of its symbols. With them, maps the file `image` and calls it.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static int host_value = 1000;
static int host_add(int a, int b) { return a + b; }
// Here a descriptor is the variable itself.
static char *thread_local_address(char *descriptor, intptr_t offset) { return descriptor + offset; }

int main(int count, char **words) {
  if (count == 1) {
    printf("host_value %ju\n", (uintmax_t)(uintptr_t)&host_value);
    printf("host_add %ju\n", (uintmax_t)(uintptr_t)host_add);
    printf("__subzero_thread_local %ju\n", (uintmax_t)(uintptr_t)thread_local_address);
    return 0;
  }
  char *base = (char *)(uintptr_t)atoll(words[1]);
  int file = open("image", O_RDONLY);
  if (mmap(base, atol(words[2]), PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0) != base) return 1;
  if (mprotect(base, atol(words[3]), PROT_READ | PROT_EXEC)) return 2;
  int (*entry)(int) = (int (*)(int))(base + atol(words[4]));
  for (int way = 0; way < 6; way++) printf("%d ", entry(way));
  puts("");
}
