/* What reading and writing HDF5 share. */
#ifndef LNA_HDF5_SHARED_H
#define LNA_HDF5_SHARED_H

#include <hdf5.h>

#include "io/io.h"

/* Declares an identifier that is closed when its block ends. A negative one stands for a failure,
 * and makes the calls that are given it fail. */
#define LNA_HDF5_ID __attribute__((cleanup(lna_hdf5_release))) hid_t
void lna_hdf5_release(const hid_t *id);

/* Reports the first cause that the library has given since the load or save began. */
lna_status lna_hdf5_failure(lna_context *ctx);
/* Whether that cause is a name that the file lacks. */
bool lna_hdf5_found_nothing(void);

/* A new access list that refuses to follow a link to another file. */
hid_t lna_hdf5_own_file_only(void);

/* A new type in memory, as h5py has it: b8 is an enumeration, and a complex type a compound. */
hid_t lna_hdf5_type(lna_dtype dtype, const char *real_name, const char *imaginary_name);

/* The rows to move at once, of a box with elements. */
int64_t lna_hdf5_rows_at_once(const lna_description *box, int64_t chunk_rows);
/* Selects `count` rows of the slab, from `first`, in the file's space, and gives a new space for
 * them in memory. */
hid_t lna_hdf5_select(hid_t space, const lna_slab *slab, int64_t first, int64_t count);

/* An open file of that many bytes. `cause` is the first failure of a call on it. */
typedef struct {
    int descriptor;
    int64_t bytes;
    const char *cause;
} lna_hdf5_file;

/* A new access list with which the library opens that file, whatever name it is given. */
hid_t lna_hdf5_access(lna_hdf5_file *source);

lna_status lna_hdf5_load(lna_loading *load, lna_hdf5_file *source);
lna_status lna_hdf5_save(const lna_saving *save, lna_hdf5_file *draft);

#endif
