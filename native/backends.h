/* The builds of the kernels that this processor can run.
 * Like every public header, this one is also read by cffi: declarations and integer #defines only. */
#pragma once

typedef struct fc_backend fc_backend;

/* Back end number `index`, fastest first, or NULL past the last. It lives as long as the program. */
const fc_backend *fc_backend_at(int index);

/* "neon", "avx2" or "portable". */
const char *fc_backend_name(const fc_backend *backend);
