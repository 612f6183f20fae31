// Every call has a fresh instance, so nothing is ever freed.
#include "contract.h"

enum { PAGE = 65536 };

char *allocate(size_t size, size_t alignment) {
  static char *next;
  static size_t left;
  if (size + alignment > left) {
    size_t pages = ((size + alignment) / PAGE) + 1;
    size_t first = __builtin_wasm_memory_grow(0, pages);
    if (first == SIZE_MAX) {
      __builtin_trap();
    }
    next = (char *)(first * PAGE);
    left = pages * PAGE;
  }
  size_t padding = -(uintptr_t)next % alignment;
  char *start = next + padding;
  next += padding + size;
  left -= padding + size;
  return start;
}

// The host calls this to make room for what it returns.
EXPORT("cabi_realloc") void *reallocate(const char *old, size_t old_size, size_t alignment, size_t size) {
  char *start = allocate(size, alignment);
  for (size_t index = 0; index < old_size && index < size; index++) {
    start[index] = old[index];
  }
  return start;
}
