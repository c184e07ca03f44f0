/* Compiled kernels, kept on disk for later processes. A failure here only costs a compile. */
#ifndef LNA_CUDA_DISK_H
#define LNA_CUDA_DISK_H

#include "compile.h"

enum { LNA_DISK_BYTES = 64 << 20 };

uint64_t lna_hash(const void *data, size_t bytes);

/* The whole image that was saved under just this key, or else one with no data. */
lna_image lna_disk_find(const char *key);
/* Then removes the least recently used entries, until at most `limit` bytes are left. */
void lna_disk_save(const char *key, lna_image image, int64_t limit);

#endif
