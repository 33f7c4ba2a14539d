#include "engine/ops/linalg/steps.h"

#define FLAG(key, initial, text)                                                                             \
    { #key, TD_KEY_BOOL, offsetof(td_linalg_options, key), .fallback = (initial), .doc = (text) }
#define VECTORS_FLAG                                                                                         \
    FLAG(vectors, false, "b is a batch of vectors, not of matrices. A 1-D b is always a vector.")

static const char *const on_error_choices[] = {[TD_ON_ERROR_FAIL] = "error", [TD_ON_ERROR_NAN] = "nan", NULL};
#define ON_ERROR_KEY                                                                                         \
    {                                                                                                        \
        "on_error", TD_KEY_CHOICE, offsetof(td_linalg_options, on_error),                                    \
            .choices = on_error_choices,                                                                     \
            .doc = "With nan, a matrix that would fail the call gets NaN in all its results instead, and "   \
                   "the rest of the batch is unaffected."                                                    \
    }

static const td_key plain_keys[] = {ON_ERROR_KEY, {0}};

static const td_key cholesky_keys[] = {
    FLAG(upper, false, "Read the upper triangle, and give the upper factor U with a = U^H U."),
    ON_ERROR_KEY,
    {0},
};

static const td_key triangular_solve_keys[] = {
    FLAG(left_side, true, "Solve a x = b; false solves x a = b."),
    FLAG(lower, true, "The triangle of a that is read, before any transposing; false is the upper one."),
    FLAG(transpose_a, false, "Use the transpose of a."),
    FLAG(conjugate_a, false, "Use the complex conjugate of a; with transpose_a, its adjoint."),
    FLAG(unit_diagonal, false, "Take the diagonal of a to be ones, without reading it."),
    ON_ERROR_KEY,
    {0},
};

static const td_key qr_keys[] = {
    FLAG(full_matrices, false, "Give Q as m by m and R as m by n."),
    ON_ERROR_KEY,
    {0},
};

static const td_key svd_keys[] = {
    FLAG(full_matrices, false, "Give U as m by m and Vh as n by n."),
    FLAG(compute_uv, true, "False gives S as the only output."),
    ON_ERROR_KEY,
    {0},
};

static const td_key eigh_keys[] = {
    FLAG(upper, false, "Read the upper triangle in place of the lower."),
    ON_ERROR_KEY,
    {0},
};

static const td_key solve_keys[] = {VECTORS_FLAG, ON_ERROR_KEY, {0}};

static const td_key lstsq_keys[] = {
    VECTORS_FLAG,
    {"rcond", TD_KEY_FLOAT, offsetof(td_linalg_options, rcond), TD_OPTIONAL,
     .doc = "Singular values up to this share of the largest count as zero. As in NumPy, a value that is not "
            "between 0 and 1 means the rounding unit. Without it, a column counts as dependent only if it is "
            "a combination of the others to within rounding, whatever their units and the number of rows."},
    ON_ERROR_KEY,
    {0},
};

#define STEPS(kind) .dtypes = TD_SET_BLAS, .plan = td_linalg_plan, .run = td_linalg_run, .variant = (kind)
#define FACTORIZATION(kind) .inputs = TD_TAKES({"a"}), .infer = td_factorization_infer, STEPS(kind)
#define SOLVER(kind)                                                                                         \
    .inputs = TD_TAKES({"a"}, {"b"}), .outputs = TD_GIVES("x"), .infer = td_solver_infer, STEPS(kind)
#define KEYS(list) .keys = (list), .config_size = sizeof(td_linalg_options)

#define MUST_BE_REGULAR                                                                                      \
    " A matrix that is singular to within the rounding of its elements is singular_matrix, with "            \
    "details.batch and details.pivot. The scale of its rows and columns does not matter."
#define MUST_BE_FINITE " A NaN or an infinity in what is read is invalid_value."

const td_op td_linalg_ops[] = {
    {"cholesky",
     "The lower triangular L with a = L L^H, for each matrix in the last two axes. Only the lower triangle "
     "is "
     "read. A matrix that is not positive definite in its own precision is not_positive_definite, with "
     "details.batch and details.pivot." MUST_BE_FINITE,
     .outputs = TD_GIVES("L"), FACTORIZATION(TD_LINALG_CHOLESKY), KEYS(cholesky_keys)},
    {"triangular_solve",
     "Solves a x = b for triangular matrices a, reading one triangle only. b is matrices, and the batch axes "
     "broadcast. A zero on the diagonal is singular_matrix, with details.batch and details.pivot. NaNs and "
     "infinities propagate.",
     SOLVER(TD_LINALG_TRIANGULAR_SOLVE), KEYS(triangular_solve_keys)},
    {"lu",
     "Factors each m by n matrix as P a = L U, with partial pivoting. With k = min(m, n), P is an m by m "
     "permutation, L is m by k and lower triangular with a unit diagonal, and U is k by n and upper "
     "triangular. "
     "A singular matrix is no error." MUST_BE_FINITE,
     .outputs = TD_GIVES("P", "L", "U"), FACTORIZATION(TD_LINALG_LU), KEYS(plain_keys)},
    {"qr",
     "Factors each m by n matrix as a = Q R. With k = min(m, n), Q is m by k with orthonormal columns, and R "
     "is "
     "k by n and upper triangular." MUST_BE_FINITE,
     .outputs = TD_GIVES("Q", "R"), FACTORIZATION(TD_LINALG_QR), KEYS(qr_keys)},
    {"svd",
     "The singular value decomposition a = U diag(S) Vh of each m by n matrix. With k = min(m, n), U is m by "
     "k, "
     "Vh is k by n, and S holds k real values, largest first. If divide and conquer does not converge, QR "
     "iteration is tried before no_convergence." MUST_BE_FINITE,
     .outputs = TD_GIVES("U", "S", "Vh"), FACTORIZATION(TD_LINALG_SVD), KEYS(svd_keys),
     .configure = td_svd_configure, .variable_outputs = true},
    {"eigh",
     "Eigenvalues and eigenvectors of each symmetric or Hermitian matrix, of which only the lower triangle "
     "is "
     "read. w is real and ascending, and the columns of V are orthonormal." MUST_BE_FINITE,
     .outputs = TD_GIVES("w", "V"), FACTORIZATION(TD_LINALG_EIGH), KEYS(eigh_keys)},
    {"eig",
     "Eigenvalues and right eigenvectors of each square matrix, in no set order. Both outputs are always "
     "complex, and the columns of V have length 1." MUST_BE_FINITE,
     .outputs = TD_GIVES("w", "V"), FACTORIZATION(TD_LINALG_EIG), KEYS(plain_keys)},
    {"solve",
     "Solves a x = b for square matrices a, by LU with partial pivoting. The batch axes "
     "broadcast." MUST_BE_REGULAR MUST_BE_FINITE,
     SOLVER(TD_LINALG_SOLVE), KEYS(solve_keys)},
    {"inv", "The inverse of each square matrix." MUST_BE_REGULAR MUST_BE_FINITE,
     .outputs = TD_GIVES("inverse"), FACTORIZATION(TD_LINALG_INV), KEYS(plain_keys)},
    {"det",
     "The determinant of each square matrix; that of a 0 by 0 matrix is 1. The product of the pivots "
     "overflows "
     "only if the result does. NaNs and infinities propagate.",
     .outputs = TD_GIVES("determinant"), FACTORIZATION(TD_LINALG_DET), KEYS(plain_keys)},
    {"slogdet",
     "The sign of each determinant (for complex input, a number of magnitude 1) and the natural logarithm of "
     "its "
     "magnitude. A singular matrix gives 0 and -inf. NaNs and infinities propagate.",
     .outputs = TD_GIVES("sign", "log_magnitude"), FACTORIZATION(TD_LINALG_SLOGDET), KEYS(plain_keys)},
    {"lstsq",
     "The x that minimizes the length of a x - b, for m by n matrices a of any rank; of several, the "
     "shortest. "
     "The batch axes broadcast. It is computed in double precision." MUST_BE_FINITE,
     SOLVER(TD_LINALG_LSTSQ), KEYS(lstsq_keys), .configure = td_lstsq_configure},
    {0},
};
