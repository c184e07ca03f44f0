/* The HDF5 module: entering the library, its errors, and its types and selections. */
#include <pthread.h>

#include "hdf5_shared.h"

enum { STEP_BYTES = 1 << 25 };

/* Not every build of the library is safe across threads. The lock also guards the cause. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char cause[300];
static hid_t cause_kind;

/* Copies the innermost message. */
static herr_t note_cause(unsigned depth, const H5E_error2_t *error, void *data) {
    (void)depth, (void)data;
    if (*cause || !error->desc)
        return 0;
    snprintf(cause, sizeof cause, "%s", error->desc);
    cause_kind = error->min_num;
    return 0;
}

/* Takes the place of the library's handler, which prints. */
static herr_t on_error(hid_t stack, void *data) {
    return H5Ewalk2(stack, H5E_WALK_UPWARD, note_cause, data);
}

lna_status lna_hdf5_failure(lna_context *ctx) {
    if (strstr(cause, "truncated file"))
        return LNA_BAD_FILE(ctx, LNA_CUT_SHORT);
    if (strstr(cause, "signature not found"))
        return LNA_BAD_FILE(ctx, "not an HDF5 file, or one that is cut short");
    return LNA_BAD_FILE(ctx, "%s", *cause ? cause : "HDF5 failed");
}

bool lna_hdf5_found_nothing(void) {
    return cause_kind == H5E_NOTFOUND;
}

void lna_hdf5_release(const hid_t *id) {
    if (*id >= 0)
        H5Idec_ref(*id);
}

static herr_t refuse_link(const char *file, const char *group, const char *other_file,
                          const char *object, unsigned *flags, hid_t access, void *data) {
    (void)file, (void)group, (void)object, (void)flags, (void)access, (void)data;
    snprintf(cause, sizeof cause, "links to the file %s, which is not opened", other_file);
    return -1;
}

hid_t lna_hdf5_own_file_only(void) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_elink_cb(access, refuse_link, NULL);
    return access;
}

static hid_t half_type(void) {
    hid_t type = H5Tcopy(H5T_NATIVE_FLOAT);
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
    return type;
}

hid_t lna_hdf5_type(lna_dtype dtype, const char *real_name, const char *imaginary_name) {
    const hid_t numbers[LNA_DTYPE_END] = {
        [LNA_S8] = H5T_NATIVE_INT8,    [LNA_U8] = H5T_NATIVE_UINT8,   [LNA_S16] = H5T_NATIVE_INT16,
        [LNA_U16] = H5T_NATIVE_UINT16, [LNA_S32] = H5T_NATIVE_INT32,  [LNA_U32] = H5T_NATIVE_UINT32,
        [LNA_S64] = H5T_NATIVE_INT64,  [LNA_U64] = H5T_NATIVE_UINT64, [LNA_F32] = H5T_NATIVE_FLOAT,
        [LNA_F64] = H5T_NATIVE_DOUBLE};
    const lna_dtype_info *info = &lna_dtypes[dtype];
    if (dtype == LNA_B8) {
        hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
        H5Tenum_insert(type, "FALSE", &(int8_t){0});
        H5Tenum_insert(type, "TRUE", &(int8_t){1});
        return type;
    }
    if (info->kind == LNA_KIND_COMPLEX) {
        hid_t type = H5Tcreate(H5T_COMPOUND, info->size);
        H5Tinsert(type, real_name, 0, numbers[info->part]);
        H5Tinsert(type, imaginary_name, info->size / 2, numbers[info->part]);
        return type;
    }
    return dtype == LNA_F16 ? half_type() : H5Tcopy(numbers[dtype]);
}

int64_t lna_hdf5_rows_at_once(const lna_description *box, int64_t chunk_rows) {
    int64_t row_bytes = lna_bytes_of(box) / (box->rank ? box->dims[0] : 1);
    return lna_parts(lna_parts(STEP_BYTES, row_bytes), chunk_rows) * chunk_rows;
}

hid_t lna_hdf5_select(hid_t space, const lna_slab *slab, int64_t first, int64_t count) {
    hsize_t start[LNA_MAX_RANK], step[LNA_MAX_RANK], dims[LNA_MAX_RANK];
    for (int axis = 0; axis < slab->box.rank; axis++) {
        step[axis] = slab->step[axis];
        start[axis] = slab->start[axis] + (axis ? 0 : first * slab->step[0]);
        dims[axis] = axis ? slab->box.dims[axis] : count;
    }
    if (slab->box.rank && H5Sselect_hyperslab(space, H5S_SELECT_SET, start, step, dims, NULL) < 0)
        return H5I_INVALID_HID;
    return H5Screate_simple(slab->box.rank, dims, NULL);
}

/* Runs a load or else a save. A host that also uses the library gets its own handler back. */
static lna_status enter(lna_context *ctx, lna_hdf5_file file, lna_loading *load,
                        const lna_saving *save) {
    H5E_auto2_t handler = NULL;
    void *data = NULL;
    pthread_mutex_lock(&lock);
    *cause = '\0';
    cause_kind = H5I_INVALID_HID;
    H5Eget_auto2(H5E_DEFAULT, &handler, &data);
    H5Eset_auto2(H5E_DEFAULT, on_error, NULL);
    lna_status status = load ? lna_hdf5_load(load, &file) : lna_hdf5_save(save, &file);
    if (file.cause)
        status = LNA_BAD_FILE(ctx, "%s", file.cause);
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, handler, data);
    pthread_mutex_unlock(&lock);
    return status;
}

static lna_status load_hdf5(lna_loading *load) {
    return enter(load->ctx, (lna_hdf5_file){load->file, load->bytes, NULL}, load, NULL);
}

static lna_status save_hdf5(const lna_saving *save) {
    return enter(save->ctx, (lna_hdf5_file){.descriptor = fileno(save->stream)}, NULL, save);
}

const lna_format lna_module_format = {.load = load_hdf5, .save = save_hdf5};
