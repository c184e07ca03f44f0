/* Sorting on the CPU turns a run of elements into unsigned words, sorts those, and turns them back.
 *
 * To sort values, a word is the element's key. To rank them, it is 64 bits: the leading bits of the
 * key and then the element's index, which makes any sort stable. Words that then differ only in
 * their index are sorted again by the bits that did not fit. */
#ifndef LNA_CPU_WORDS_H
#define LNA_CPU_WORDS_H

#include "cpu/order.h"

enum {
    LNA_SHORT_RUN = 96,    /* up to this, sorting networks beat a call to vqsort */
    LNA_LONG_RUN = 1 << 16 /* from this, a run can be worth dealing into buckets */
};

typedef struct {
    const char *values;
    int64_t length;
    lna_key_code code;
    int size, word_size;
    int index_bits; /* zero when sorting values */
    int dropped;    /* trailing bits of key - low that a word has no room for */
    uint64_t low;
} lna_run;

/* Loads vqsort if runs of this length need it. */
lna_status lna_prepare_sort(lna_shared *shared, int64_t length);

/* Describes the runs of a sorting. lna_run_start then points the description at one of them. */
lna_run lna_run_of(const lna_sorting *sorting);
void lna_run_start(lna_run *run, const char *values);
void lna_make_words(const lna_run *run, int64_t start, int64_t n, void *words);
void lna_sort_words(const lna_run *run, void *words, int64_t n);
/* Sorts `count` short runs of words that lie one after another. */
void lna_sort_short_runs(const lna_run *run, void *words, int64_t count);
/* Turns sorted words into values, or into positions from 1. */
void lna_finish_words(const lna_run *run, void *words, int64_t n);

/* buckets.c: writes what stands at `count` places of a long run once it is sorted, on all threads.
 * NULL stands for the first places. */
lna_status lna_sort_long_run(lna_backend *self, const lna_run *run, int64_t count,
                             const int64_t *places, void *out);

#endif
