// Compressible text: words of a small vocabulary, the short ones most often.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned char *prose(size_t size) {
  unsigned char *text = malloc(size + 16);
  unsigned state = 2463534242u;
  for (size_t at = 0; at < size;) {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    unsigned word = (state & 0xfff) >> (state >> 29), letters = word * 2654435761u;
    for (unsigned left = 2 + word % 7; left; left--, letters = letters * 31 + 7) text[at++] = 'a' + (letters >> 9) % 26;
    text[at++] = state >> 12 & 15 ? ' ' : '\n';
  }
  return text;
}
