/* Equilibration by a maximum-product matching (Olschowka and Neumaier). Unlike scaling by the largest element
 * of each row and column, it undoes whatever scaling the rows and columns were given. */
#pragma once

#include <limits.h>

#include "kernels/linalg/job.h"

enum { TD_EXPONENT_OF_ZERO = INT_MIN };

/* `exponents` has those of the task's n by n elements, row-major. Sets the task's row and column shifts so
 * that no shifted exponent is above 0, and one in each row and column is 0. False if every choice of one
 * element in each row and column includes a zero. `work` has room for 4 n. */
bool td_match_exponents(const td_matrix_task *task, const int *exponents, int *work);
