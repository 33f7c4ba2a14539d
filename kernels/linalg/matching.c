/* The Hungarian method by shortest augmenting paths. The shifts are its dual variables. */
#include "kernels/linalg/matching.h"

#include "kernels/linalg/panels.h"

enum { NONE = -1, UNREACHED = INT_MAX };

typedef struct {
    int n;
    const int *exponents;
    int *row_shifts, *column_shifts;
    int *owner, *distance, *previous, *is_settled; /* for each column */
} matching;

/* Extends the paths through a row that was reached by way of column `from`. Returns the nearest column that
 * is not settled; of several, one without an owner, which ends the search. */
static int relax(const matching *m, int row, int from) {
    const int *exponents = m->exponents + (ptrdiff_t)row * m->n;
    const int base = (from == NONE ? 0 : m->distance[from]) - m->row_shifts[row];
    int nearest = NONE, least = UNREACHED;
    for (int j = 0; j < m->n; j++) {
        if (m->is_settled[j]) continue;
        if (exponents[j] != TD_EXPONENT_OF_ZERO) {
            const int distance = base - exponents[j] - m->column_shifts[j];
            if (distance < m->distance[j]) m->distance[j] = distance, m->previous[j] = from;
        }
        if (m->distance[j] < least || (m->distance[j] == least && m->owner[j] == NONE))
            least = m->distance[nearest = j];
    }
    return least == UNREACHED ? NONE : nearest;
}

static bool match_row(const matching *m, int row) {
    for (int j = 0; j < m->n; j++) m->distance[j] = UNREACHED, m->is_settled[j] = false;
    int last = relax(m, row, NONE);
    for (; last != NONE && m->owner[last] != NONE; last = relax(m, m->owner[last], last))
        m->is_settled[last] = true;
    if (last == NONE) return false;

    m->row_shifts[row] += m->distance[last];
    for (int j = 0; j < m->n; j++) {
        if (!m->is_settled[j]) continue;
        m->row_shifts[m->owner[j]] += m->distance[last] - m->distance[j];
        m->column_shifts[j] -= m->distance[last] - m->distance[j];
    }
    for (int j = last; j != NONE; j = m->previous[j])
        m->owner[j] = m->previous[j] == NONE ? row : m->owner[m->previous[j]];
    return true;
}

/* Scaling by the largest elements leaves most rows a path of one step. */
static bool shift_by_largest(const matching *m) {
    for (int j = 0; j < m->n; j++) m->column_shifts[j] = UNREACHED, m->owner[j] = NONE;
    for (int i = 0; i < m->n; i++) {
        const int *exponents = m->exponents + (ptrdiff_t)i * m->n;
        int largest = TD_EXPONENT_OF_ZERO;
        for (int j = 0; j < m->n; j++) largest = exponents[j] > largest ? exponents[j] : largest;
        if (largest == TD_EXPONENT_OF_ZERO) return false;
        m->row_shifts[i] = -largest;
        for (int j = 0; j < m->n; j++)
            if (exponents[j] != TD_EXPONENT_OF_ZERO && largest - exponents[j] < m->column_shifts[j])
                m->column_shifts[j] = largest - exponents[j];
    }
    return true;
}

bool td_match_exponents(const td_matrix_task *task, const int *exponents, int *work) {
    const ptrdiff_t n = task->n;
    const matching m = {task->n, exponents, td_row_shifts(task), td_column_shifts(task),
                        work,    work + n,  work + 2 * n,        work + 3 * n};
    if (!shift_by_largest(&m)) return false;
    for (int row = 0; row < n; row++) {
        td_notice_cancel(task);
        if (!match_row(&m, row)) return false;
    }
    return true;
}
