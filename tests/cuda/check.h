/* Checks that end a CUDA test at its first failure. */
#ifndef CUDA_TESTS_CHECK_H
#define CUDA_TESTS_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#define FAIL(...)                                                                                  \
    (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__),                 \
     fputc('\n', stderr), exit(1))
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

#endif
