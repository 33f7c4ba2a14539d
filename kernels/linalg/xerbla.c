#include "kernels/linalg/job.h"

_Thread_local unsigned td_lapack_refusals;

/* Takes the place of the library's handler, which prints a line and lets the caller carry on: a refusal deep
 * inside a driver would never reach its `info`. The program must export it. */
__attribute__((visibility("default"))) void xerbla_(const char *routine, const int *argument, size_t length) {
    (void)routine, (void)argument, (void)length;
    td_lapack_refusals++;
}
