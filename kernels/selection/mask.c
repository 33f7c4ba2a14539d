#include "kernels/selection/mask.h"

#include "kernels/elementwise/functions.h"
#include "kernels/elementwise/map.h"
#include "kernels/layout/copy.h"

/* Flags are read a word at a time, so zeros follow the last one. */
enum { WORD_FLAGS = 64 };

/* The flags from number `unaligned` on start at a cache line, as td_map wants. */
static uint8_t *borrow_flags(td_runtime *runtime, int64_t size, int unaligned) {
    uint8_t *flags = (uint8_t *)td_borrow(runtime, (size_t)size + 2 * WORD_FLAGS) + WORD_FLAGS - unaligned;
    memset(flags + size, 0, WORD_FLAGS);
    return flags;
}

static void flag_differences(td_runtime *runtime, td_view a, td_view b, uint8_t *flags) {
    if (td_view_count(&a) == 0) return;
    if (a.dtype == TD_BOOL) a.dtype = b.dtype = TD_UINT8; /* shared memory may hold any byte */
    td_view out = a;
    out.data = (char *)flags;
    out.dtype = TD_BOOL;
    td_view_set_row_major(&out);
    const td_map_step step = {td_function_loop(TD_FN_NE, a.dtype), TD_BOOL, 2, {0, 1}, .output = 0};
    td_map(runtime, &(td_map_program){2, 1, 1, &step}, (td_view[]){a, b}, &out);
}

static uint64_t word_at(const uint8_t *flags) {
    uint64_t word = 0;
    for (int i = 0; i < WORD_FLAGS; i += 8) {
        uint64_t bytes;
        memcpy(&bytes, flags + i, sizeof bytes);
        word |= (bytes * 0x0102040810204080U) >> 56 << i; /* gathers the lowest bit of each byte */
    }
    return word;
}

static void count_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const td_mask *mask = context;
    const int64_t end = td_min((tile + 1) * TD_MASK_TILE, mask->size);
    int count = 0;
    for (int64_t at = tile * TD_MASK_TILE; at < end; at += WORD_FLAGS) {
        uint8_t sum = 0;
        for (int i = 0; i < WORD_FLAGS; i++) sum += mask->flags[at + i];
        count += sum;
    }
    mask->before[tile] = count;
}

static td_mask counted(td_runtime *runtime, const uint8_t *flags, int64_t size) {
    td_mask mask = {flags, size};
    const int64_t tiles = td_mask_tiles(&mask);
    mask.before = td_borrow(runtime, (size_t)tiles * sizeof *mask.before);
    td_for_tiles(runtime, tiles, 0, count_tile, &mask);
    for (int64_t tile = 0; tile < tiles; tile++) {
        const int64_t count = mask.before[tile];
        mask.before[tile] = mask.count;
        mask.count += count;
    }
    return mask;
}

td_mask td_mask_nonzero(td_runtime *runtime, const td_view *x) {
    uint8_t *flags = borrow_flags(runtime, td_view_count(x), 0);
    td_view zero;
    td_view_repeat(&zero, x, NULL);
    flag_differences(runtime, *x, zero, flags);
    return counted(runtime, flags, td_view_count(x));
}

td_mask td_mask_changes(td_runtime *runtime, const td_view *x) {
    uint8_t *flags = borrow_flags(runtime, x->shape[0], 1);
    if (x->shape[0] > 0) {
        td_view earlier = *x;
        earlier.shape[0]--;
        td_view later = earlier;
        later.data += td_element_size(x->dtype);
        flags[0] = 1;
        flag_differences(runtime, earlier, later, flags + 1);
    }
    return counted(runtime, flags, x->shape[0]);
}

typedef struct {
    const td_mask *mask;
    int rank;
    const int64_t *shape;
    int64_t *out;
} mask_listing;

/* Returns how many there are from `first` up to `end`. */
static int64_t list_positions(const uint8_t *flags, int64_t first, int64_t end, int64_t *positions) {
    int64_t count = 0;
    for (int64_t at = first; at < end; at += WORD_FLAGS)
        for (uint64_t word = word_at(flags + at); word; word &= word - 1)
            positions[count++] = at + __builtin_ctzll(word);
    return count;
}

/* Moves on by `distance` elements. It divides only where the last index runs over. */
static void advance(int64_t *index, int rank, const int64_t *shape, int64_t distance) {
    int axis = rank - 1;
    for (index[axis] += distance; index[axis] >= shape[axis]; axis--) {
        index[axis - 1] += index[axis] / shape[axis];
        index[axis] %= shape[axis];
    }
}

static void list_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const mask_listing *job = context;
    const td_mask *mask = job->mask;
    const int rank = job->rank;
    const int64_t first = tile * TD_MASK_TILE, end = td_min(first + TD_MASK_TILE, mask->size);
    int64_t *out = job->out + mask->before[tile] * rank;
    if (rank == 1) {
        list_positions(mask->flags, first, end, out);
        return;
    }
    int64_t index[TD_MAX_RANK] = {0}, positions[WORD_FLAGS], previous = 0;
    for (int64_t at = first; at < end; at += WORD_FLAGS) {
        const int64_t count = list_positions(mask->flags, at, at + WORD_FLAGS, positions);
        for (int64_t i = 0; i < count; previous = positions[i++], out += rank) {
            advance(index, rank, job->shape, positions[i] - previous);
            for (int axis = 0; axis < rank; axis++) {
                out[axis] = index[axis];
                __asm__(""); /* or this becomes a call of memcpy, whose loads wait for the stores above */
            }
        }
    }
}

void td_mask_coordinates(td_runtime *runtime, const td_mask *mask, int rank, const int64_t *shape,
                         int64_t *out) {
    if (rank == 0 || mask->count == 0) return;
    td_for_tiles(runtime, td_mask_tiles(mask), 0, list_tile, &(mask_listing){mask, rank, shape, out});
}

int64_t *td_mask_positions(td_runtime *runtime, const td_mask *mask) {
    int64_t *positions = td_borrow(runtime, td_size_mul((size_t)mask->count + 1, sizeof *positions));
    td_mask_coordinates(runtime, mask, 1, &mask->size, positions);
    positions[mask->count] = mask->size;
    return positions;
}
