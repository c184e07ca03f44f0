/* What the stand-in driver and the kernels that it runs agree on. */
#ifndef STAND_IN_THREAD_H
#define STAND_IN_THREAD_H

enum { STAND_IN_WARP = 32 };

typedef struct {
    unsigned x, y, z;
} stand_in_triple;

/* The thread that is running. Only one does at a time, until it waits or ends. */
typedef struct {
    stand_in_triple thread, block, block_size, grid_size;
    void (*wait_for_block)(void);
    /* Posts a word, waits for the warp, and gives the words of all its lanes. */
    const unsigned *(*post_to_warp)(unsigned word);
    /* Any word that is not a device address stays as it is. */
    unsigned long long (*to_host)(unsigned long long word);
} stand_in_thread;

/* Each compiled kernel exports one, as `stand_in_main`. A launch calls it once with the parameters,
 * and then with NULL for each thread. */
typedef void stand_in_kernel(const stand_in_thread *thread, void **parameters);

#endif
