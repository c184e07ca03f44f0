/* Reads HDF5 data sets, whole or in part. It never follows a file to another file. */
#include <stdlib.h>

#include "hdf5_shared.h"

enum { SUPERBLOCK_BYTES = 100 };

static lna_dtype number_dtype(hid_t type) {
    H5T_class_t family = H5Tget_class(type);
    if (family != H5T_INTEGER && family != H5T_FLOAT)
        return LNA_DEFAULT_DTYPE;
    lna_kind kind = family == H5T_FLOAT                 ? LNA_KIND_REAL
                    : H5Tget_sign(type) == H5T_SGN_NONE ? LNA_KIND_UNSIGNED
                                                        : LNA_KIND_SIGNED;
    for (lna_dtype dtype = LNA_B8; dtype < LNA_DTYPE_END; dtype++)
        if (lna_kind_of(dtype) == kind && (size_t)lna_dtypes[dtype].size == H5Tget_size(type))
            return dtype;
    return LNA_DEFAULT_DTYPE;
}

static bool has_members(hid_t type, const char *first, const char *second) {
    return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, first) >= 0 &&
           H5Tget_member_index(type, second) >= 0;
}

/* Gives a new type to read with, or none if no dtype suits. */
static hid_t choose_type(hid_t type, lna_dtype *dtype) {
    static const char *const parts[][2] = {{"r", "i"}, {"real", "imag"}, {"re", "im"}};
    H5T_class_t family = H5Tget_class(type);
    if (family == H5T_ENUM) {
        LNA_HDF5_ID base = H5Tget_super(type);
        bool is_boolean = H5Tget_size(type) == 1 && has_members(type, "FALSE", "TRUE");
        *dtype = is_boolean ? LNA_B8 : number_dtype(base);
        return *dtype ? H5Tget_native_type(type, H5T_DIR_ASCEND) : H5I_INVALID_HID;
    }
    for (size_t i = 0; family == H5T_COMPOUND && i < sizeof parts / sizeof *parts; i++) {
        if (!has_members(type, parts[i][0], parts[i][1]))
            continue;
        LNA_HDF5_ID first = H5Tget_member_type(type, 0);
        LNA_HDF5_ID second = H5Tget_member_type(type, 1);
        lna_dtype part = number_dtype(first);
        if (part != number_dtype(second) || (part != LNA_F32 && part != LNA_F64))
            break;
        *dtype = part == LNA_F32 ? LNA_C32 : LNA_C64;
        return lna_hdf5_type(*dtype, parts[i][0], parts[i][1]);
    }
    *dtype = number_dtype(type);
    return *dtype ? lna_hdf5_type(*dtype, NULL, NULL) : H5I_INVALID_HID;
}

/* Gives the rows in a chunk. One chunk must be within the limit, since it is expanded whole. */
static lna_status inspect_storage(lna_loading *load, hid_t set, const lna_description *whole,
                                  int64_t *chunk_rows) {
    LNA_HDF5_ID creation = H5Dget_create_plist(set);
    H5D_layout_t layout = H5Pget_layout(creation);
    hsize_t chunk[H5S_MAX_RANK] = {1};
    if (layout == H5D_LAYOUT_ERROR ||
        (layout == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, chunk) < 0))
        return lna_hdf5_failure(load->ctx);
    if (layout == H5D_VIRTUAL || H5Pget_external_count(creation))
        return LNA_BAD_FILE(load->ctx, "keeps its values in other files, which are not opened");
    if (H5Pall_filters_avail(creation) <= 0)
        return LNA_BAD_FILE(load->ctx, "is compressed by a filter that is not installed, such as "
                                       "LZF; write it with gzip");
    lna_description one = *whole;
    for (int axis = 0; axis < whole->rank; axis++)
        one.dims[axis] = (int64_t)chunk[axis];
    lna_loading alone = *load;
    alone.expanded = 0;
    *chunk_rows = lna_most((int64_t)chunk[0], 1);
    return lna_admit(&alone, lna_bytes_of(&one));
}

static lna_status read_rows(lna_context *ctx, hid_t set, hid_t type, const lna_slab *slab,
                            int64_t chunk_rows, const lna_array *box) {
    if (!box->elements)
        return LNA_OK;
    LNA_HDF5_ID space = H5Dget_space(set);
    int64_t rows = lna_extent(&box->layout, 0), row_bytes = lna_array_bytes(box) / rows;
    int64_t step = lna_hdf5_rows_at_once(&slab->box, chunk_rows);
    for (int64_t first = 0; first < rows; first += step) {
        int64_t count = lna_least(step, rows - first);
        LNA_HDF5_ID memory = lna_hdf5_select(space, slab, first, count);
        if (H5Dread(set, type, memory, space, H5P_DEFAULT, lna_data(box) + first * row_bytes) < 0)
            return lna_hdf5_failure(ctx);
        LNA_TRY(lna_advance(ctx, count * row_bytes));
    }
    return LNA_OK;
}

/* A walk over the data sets that were asked for. The first checks them and adds up their sizes. */
typedef struct {
    lna_loading *load;
    const char *group; /* goes before each name */
    bool is_sizing;
    lna_status status;
} walk;

static lna_status read_values(const walk *over, hid_t set, hid_t type, const lna_description *whole,
                              lna_array **array) {
    lna_loading *load = over->load;
    lna_slab slab;
    int64_t chunk_rows = 1;
    LNA_TRY(lna_plan_slab(load, whole, &slab));
    LNA_TRY(inspect_storage(load, set, whole, &chunk_rows));
    if (over->is_sizing)
        return lna_admit(load, lna_bytes_of(&slab.box));
    lna_array *box = lna_blank(load->ctx, &slab.box, LNA_ORDER_C);
    if (!box)
        return lna_failure(load->ctx);
    /* What was never written is left alone by a data set that has no fill value. */
    if (H5Dget_offset(set) == HADDR_UNDEF)
        memset(lna_data(box), 0, lna_array_bytes(box));
    LNA_TRY(read_rows(load->ctx, set, type, &slab, chunk_rows, box));
    lna_mend_booleans(box);
    *array = load->options.slice_count ? lna_slice(load->ctx, box, whole->rank, slab.finish) : box;
    return *array ? LNA_OK : lna_failure(load->ctx);
}

static lna_status load_set(const walk *over, hid_t set, const char *name) {
    lna_loading *load = over->load;
    LNA_HDF5_ID space = H5Dget_space(set);
    LNA_HDF5_ID stored = H5Dget_type(set);
    hsize_t dims[H5S_MAX_RANK];
    lna_description whole = {.rank = H5Sget_simple_extent_dims(space, dims, NULL)};
    if (whole.rank < 0 || stored < 0)
        return lna_hdf5_failure(load->ctx);
    for (int axis = 0; axis < whole.rank; axis++)
        whole.dims[axis] = (int64_t)dims[axis];
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        whole = (lna_description){.rank = 1};
    LNA_HDF5_ID type = choose_type(stored, &whole.dtype);
    lna_array *array = NULL;
    if (!load->is_listing && !whole.dtype)
        return LNA_BAD_FILE(load->ctx,
                            "holds %s, which have no dtype here; load the others with the option "
                            "name, which la.list_arrays gives",
                            H5Tget_class(stored) == H5T_STRING ? "strings" : "records or elements");
    if (!load->is_listing)
        LNA_TRY(read_values(over, set, type, &whole, &array));
    if (over->is_sizing)
        return LNA_OK;
    lna_entry *entry = lna_add_entry(load, name, &whole);
    if (entry)
        entry->array = array;
    return entry ? LNA_OK : LNA_NO_MEMORY;
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *data) {
    walk *over = data;
    lna_context *ctx = over->load->ctx;
    if (link->type != H5L_TYPE_HARD)
        return 0;
    char *path = NULL;
    if (asprintf(&path, "%s%s", over->group, name) < 0)
        return (herr_t)(over->status = LNA_OUT_OF_MEMORY(ctx));
    LNA_HDF5_ID object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0)
        over->status = lna_hdf5_failure(ctx);
    else if (H5Iget_type(object) == H5I_DATASET)
        over->status = load_set(over, object, path);
    lna_blame(ctx, path, over->status);
    free(path);
    return (herr_t)over->status;
}

static lna_status visit(lna_loading *load, hid_t object, bool is_sizing) {
    const char *name = load->options.name ? load->options.name : "";
    walk over = {.load = load, .is_sizing = is_sizing};
    if (H5Iget_type(object) == H5I_DATASET)
        return lna_blame(load->ctx, name, load_set(&over, object, name));
    if (load->options.slice_count)
        return LNA_FAIL(load->ctx, LNA_INVALID, "slice needs the name of a data set, not a group");
    char *group = NULL;
    if (asprintf(&group, "%s%s", name, *name && name[strlen(name) - 1] != '/' ? "/" : "") < 0)
        return LNA_OUT_OF_MEMORY(load->ctx);
    over.group = group + strspn(group, "/");
    if (H5Lvisit(object, H5_INDEX_NAME, H5_ITER_INC, visit_link, &over) < 0)
        over.status = lna_hdf5_failure(load->ctx);
    free(group);
    return over.status;
}

lna_status lna_hdf5_load(lna_loading *load, lna_hdf5_file *source) {
    const char *name = load->options.name;
    if (load->bytes < SUPERBLOCK_BYTES) /* the library would blame its own cache */
        return LNA_BAD_FILE(load->ctx, LNA_CUT_SHORT);
    LNA_HDF5_ID driver = lna_hdf5_access(source);
    LNA_HDF5_ID file = H5Fopen(load->path, H5F_ACC_RDONLY, driver);
    LNA_HDF5_ID access = lna_hdf5_own_file_only();
    if (file < 0 || access < 0)
        return lna_hdf5_failure(load->ctx);
    LNA_HDF5_ID object = H5Oopen(file, name ? name : "/", access);
    if (object < 0) /* the caller reports a name that is absent */
        return name && lna_hdf5_found_nothing() ? LNA_OK : lna_hdf5_failure(load->ctx);
    if (!load->is_listing)
        LNA_TRY(visit(load, object, true));
    lna_expect(load->ctx, load->expanded);
    return visit(load, object, false);
}
