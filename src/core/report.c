/* Recording a failure, for the core and for back-end modules. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "backend.h"

lna_status lna_report(lna_shared *shared, lna_status status, const char *format, ...) {
    char message[sizeof shared->message]; /* an argument may be the previous message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(shared->message, message, strlen(message) + 1);
    return shared->status = status;
}

lna_status lna_partway(lna_shared *shared, lna_status status) {
    return status == LNA_NO_MEMORY
               ? lna_report(shared, LNA_DEVICE_ERROR, "out of memory partway through")
               : status;
}
