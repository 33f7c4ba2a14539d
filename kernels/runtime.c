#include "kernels/runtime.h"

_Thread_local volatile int td_inside_blas;
