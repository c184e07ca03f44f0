/* From kernel source to an image that the driver loads. */
#include "compile.h"

#include <stdlib.h>

#include "libraries.h"

lna_target lna_choose_target(int capability) {
    int count = 0, known[128], best = 0;
    if (lna_nvrtc.nvrtcGetNumSupportedArchs(&count) ||
        count > (int)(sizeof known / sizeof *known) || lna_nvrtc.nvrtcGetSupportedArchs(known))
        count = 0;
    for (int i = 0; i < count; i++) /* in ascending order */
        if (known[i] >= LNA_OLDEST_ARCHITECTURE && known[i] <= capability)
            best = known[i];
    return (lna_target){best, best != capability};
}

static lna_status report_failure(lna_shared *shared, nvrtcProgram program, nvrtcResult result) {
    size_t bytes = 0;
    char *log = NULL;
    if (program && !lna_nvrtc.nvrtcGetProgramLogSize(program, &bytes))
        log = calloc(1, bytes + 1);
    if (log)
        lna_nvrtc.nvrtcGetProgramLog(program, log);
    lna_status status = result == NVRTC_ERROR_OUT_OF_MEMORY ? LNA_NO_MEMORY : LNA_DEVICE_ERROR;
    lna_report(shared, status, "NVRTC could not compile a kernel: %s\n%s",
               lna_nvrtc.nvrtcGetErrorString(result), log ? log : "");
    free(log);
    return status;
}

static nvrtcResult build(nvrtcProgram program, lna_target target, char **image) {
    char architecture[48];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s_%d",
             target.portable ? "compute" : "sm", target.architecture);
    /* Without contraction, a result has the same bits however it is fused. */
    const char *options[] = {architecture, "--fmad=false", "--std=c++17", "--disable-warnings"};
    size_t bytes = 0;
    nvrtcResult result =
        lna_nvrtc.nvrtcCompileProgram(program, sizeof options / sizeof *options, options);
    if (!result)
        result = target.portable ? lna_nvrtc.nvrtcGetPTXSize(program, &bytes)
                                 : lna_nvrtc.nvrtcGetCUBINSize(program, &bytes);
    if (result)
        return result;
    *image = malloc(bytes);
    if (!*image)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    return target.portable ? lna_nvrtc.nvrtcGetPTX(program, *image)
                           : lna_nvrtc.nvrtcGetCUBIN(program, *image);
}

/* Gives NULL when out of memory. */
static char *write_source(lna_writer *write, const void *subject) {
    char *source = NULL;
    size_t length;
    FILE *out = open_memstream(&source, &length);
    if (!out)
        return NULL;
    write(out, subject);
    bool failed = ferror(out);
    if (!fclose(out) && !failed)
        return source;
    free(source);
    return NULL;
}

lna_status lna_compile(lna_shared *shared, lna_target target, lna_writer *write,
                       const void *subject, char **image) {
    *image = NULL;
    char *source = write_source(write, subject);
    nvrtcProgram program = NULL;
    nvrtcResult result =
        source ? lna_nvrtc.nvrtcCreateProgram(&program, source, "kernel.cu", lna_header_count,
                                              lna_header_texts, lna_header_names)
               : NVRTC_ERROR_OUT_OF_MEMORY;
    if (!result)
        result = build(program, target, image);
    lna_status status = result ? report_failure(shared, program, result) : LNA_OK;
    if (program)
        lna_nvrtc.nvrtcDestroyProgram(&program);
    free(source);
    return status;
}
