/* Makes OpenBLAS fit to be called by the workers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The address space that OpenBLAS maps for each call in progress. */
#define TD_BLAS_BUFFER_BYTES (INT64_C(129) << 20)

/* OpenBLAS and OpenMP read their variables and start threads as they are loaded. This runs before them, from
 * .preinit_array, and executes the program again if a variable is wrong. */
void td_blas_preinit(int count, char **arguments, char **environment);

/* Also may execute the program again. False if the library is a build that threads cannot share. */
bool td_blas_set_up(char **arguments);

const char *td_blas_core(void);

/* OpenBLAS retries a refused mapping for ever. This has it map its buffers now, while there is room. */
void td_blas_map_buffers(int callers);
