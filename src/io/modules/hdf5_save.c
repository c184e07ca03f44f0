/* Writes HDF5 data sets. */
#include <fcntl.h>
#include <unistd.h>

#include "hdf5_shared.h"

enum { CHUNK_BYTES = 1 << 19, DEFLATE_LEVEL = 4 };

/* Where the file system can, the copy shares the old file's blocks. */
static lna_status copy_old_file(const lna_saving *save, lna_hdf5_file *draft) {
    if (access(save->path, F_OK))
        return errno == ENOENT ? LNA_OK : LNA_SYSTEM_FAILURE(save->ctx);
    int old = -1;
    LNA_TRY(lna_open_file(save->ctx, save->path, O_RDONLY, &old, &(int64_t){0}));
    lna_status status = LNA_OK;
    for (ssize_t copied = 1; !status && copied; draft->bytes += copied) {
        copied = copy_file_range(old, NULL, draft->descriptor, NULL, 1 << 26, 0);
        status = copied < 0 ? LNA_SYSTEM_FAILURE(save->ctx) : lna_check_interrupt(save->ctx);
    }
    close(old);
    return status;
}

/* Halves the longest side until a chunk is small enough. Gives the rows in one. */
static int64_t compress(hid_t creation, lna_description chunk) {
    hsize_t dims[LNA_MAX_RANK];
    while (lna_bytes_of(&chunk) > CHUNK_BYTES) {
        int longest = 0;
        for (int axis = 0; axis < chunk.rank; axis++)
            longest = chunk.dims[axis] > chunk.dims[longest] ? axis : longest;
        chunk.dims[longest] = lna_parts(chunk.dims[longest], 2);
    }
    for (int axis = 0; axis < chunk.rank; axis++)
        dims[axis] = chunk.dims[axis];
    H5Pset_chunk(creation, chunk.rank, dims);
    H5Pset_shuffle(creation);
    H5Pset_deflate(creation, DEFLATE_LEVEL);
    return chunk.dims[0];
}

/* A few rows at a time, so that a column-major array is never copied whole. */
static lna_status write_rows(lna_context *ctx, hid_t set, hid_t type, const lna_array *a,
                             const lna_slab *slab, int64_t chunk_rows) {
    LNA_HDF5_ID space = H5Dget_space(set);
    int64_t rows = lna_extent(&a->layout, 0), step = lna_hdf5_rows_at_once(&slab->box, chunk_rows);
    for (int64_t first = 0; first < rows; first += step) {
        int64_t count = lna_least(step, rows - first);
        lna_scope scope = lna_scope_begin(ctx);
        lna_index range = {LNA_INDEX_RANGE, first + 1, first + count, 1, NULL};
        const lna_array *part =
            lna_on_host(ctx, lna_slice(ctx, a, lna_rank(a) > 0, &range), 0, LNA_ORDER_C);
        if (!part)
            return lna_failure(ctx);
        LNA_HDF5_ID memory = lna_hdf5_select(space, slab, first, count);
        if (H5Dwrite(set, type, memory, space, H5P_DEFAULT, lna_data(part)) < 0)
            return lna_hdf5_failure(ctx);
        LNA_TRY(lna_advance(ctx, lna_array_bytes(part)));
        lna_scope_end(ctx, scope, NULL);
    }
    return LNA_OK;
}

static lna_status write_set(const lna_saving *save, hid_t file, const lna_entry *entry) {
    const lna_array *a = entry->array;
    lna_slab slab = {.box = {.dtype = a->dtype, .rank = lna_rank(a)}};
    hsize_t dims[LNA_MAX_RANK];
    for (int axis = 0; axis < lna_rank(a); axis++) {
        dims[axis] = slab.box.dims[axis] = lna_dims(a)[axis];
        slab.step[axis] = 1;
    }
    LNA_HDF5_ID type = lna_hdf5_type(a->dtype, "r", "i");
    LNA_HDF5_ID space = H5Screate_simple(lna_rank(a), dims, NULL);
    LNA_HDF5_ID links = H5Pcreate(H5P_LINK_CREATE);
    LNA_HDF5_ID creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(links, true);
    H5Pset_char_encoding(links, H5T_CSET_UTF8);
    bool is_chunked = save->contents->encoding.compress && a->elements > 1;
    int64_t chunk_rows = is_chunked ? compress(creation, slab.box) : 1;
    LNA_HDF5_ID local = lna_hdf5_own_file_only();
    LNA_HDF5_ID set = H5Dcreate2(file, entry->name, type, space, links, creation, local);
    if (set < 0 && lna_hdf5_found_nothing())
        return LNA_FAIL(save->ctx, LNA_INVALID, "a group in its name is already a data set");
    if (set < 0)
        return lna_hdf5_failure(save->ctx);
    if (a->elements)
        LNA_TRY(write_rows(save->ctx, set, type, a, &slab, chunk_rows));
    return H5Dflush(set) < 0 ? lna_hdf5_failure(save->ctx) : LNA_OK;
}

lna_status lna_hdf5_save(const lna_saving *save, lna_hdf5_file *draft) {
    if (save->contents->encoding.append)
        LNA_TRY(copy_old_file(save, draft));
    LNA_HDF5_ID access = lna_hdf5_access(draft);
    hid_t file = draft->bytes ? H5Fopen(save->draft_path, H5F_ACC_RDWR, access)
                              : H5Fcreate(save->draft_path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    if (file < 0)
        return lna_hdf5_failure(save->ctx);
    lna_status status = LNA_OK;
    for (int64_t i = 0; !status && !draft->cause && i < save->contents->count; i++) {
        const lna_entry *entry = &save->contents->entries[i];
        status = lna_blame(save->ctx, entry->name, write_set(save, file, entry));
    }
    return H5Fclose(file) < 0 && !status ? lna_hdf5_failure(save->ctx) : status;
}
