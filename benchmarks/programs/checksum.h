// Seeded input, and one number that depends on all of a program's results.
#include <stdio.h>

static unsigned state = 1, checksum;

static inline unsigned draw(unsigned limit) {
  state = state * 1664525 + 1013904223;
  return (state >> 8) % limit;
}

static inline void absorb(const void *data, size_t size) {
  for (size_t at = 0; at < size; at++) checksum = checksum * 31 + ((const unsigned char *)data)[at];
}

static inline int report(void) { return printf("%x\n", checksum) < 0; }
