/* The inner loops of a product of unsigned bytes by signed ones. A quad is four neighbours along K, which one
 * int32 lane multiplies and adds at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { TD_QUAD = 4, TD_MOST_BYTE_NR = 64 };

/* NR columns of b. The quads of all its columns follow each other, for one step along K after another. */
typedef struct {
    int32_t sums[TD_MOST_BYTE_NR]; /* of each column */
    bool is_small;                 /* no pair of neighbours times two bytes can leave an int16 */
    _Alignas(64) int8_t quads[];
} td_byte_panel;

/* Up to MR rows by one panel. The sums are those of (a - a_zeros[i]) * (b - b_zeros[j]). */
typedef struct {
    const uint8_t *a; /* with `quads` whole quads in a row */
    const td_byte_panel *b;
    int64_t quads, depth;
    int rows, columns;
    const int32_t *a_zeros, *a_sums; /* the sums are read only with b_zeros */
    const int32_t *b_zeros;          /* NR of them, or NULL for zeros */
    const float *scales;             /* NR of them for a result in float32, or NULL for one in int32 */
    void *c;
    int64_t c_stride;
} td_byte_tile;

typedef struct {
    int mr, nr;

    /* Copies a row with each byte's bits xor `flip`, pads it to a whole quad, and gives its sum if that is
     * wanted. */
    int32_t (*pack_row)(uint8_t *to, const uint8_t *from, int64_t depth, uint8_t flip, bool sums);
    void (*multiply)(const td_byte_tile *tile);
} td_byte_kernels;
