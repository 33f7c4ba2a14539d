/* What a kernel is handed: scratch memory and a parallel-for.
 *
 * A kernel holds no lock and owns no memory, so it can be abandoned anywhere. The runtime uses that: when
 * memory is refused, the request is cancelled or a tile faults, these calls do not return. The runtime waits
 * for the other tiles, takes its memory back and reports the error, and the kernel has nothing to check. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* `scratch` is aligned to 64 bytes and this thread's alone. Either it is as an earlier tile of the same call
 * left it, or it is fresh: dirty, but for zeros in its first TD_FRESH_BYTES. */
typedef void td_tile_fn(const void *context, int64_t tile, void *scratch);

enum { TD_FRESH_BYTES = 64 };
static inline void *td_fresh_scratch(void *memory, size_t bytes) {
    return memset(memory, 0, bytes < TD_FRESH_BYTES ? bytes : TD_FRESH_BYTES);
}

typedef struct td_runtime td_runtime;
struct td_runtime {
    void *(*borrow)(td_runtime *runtime, size_t bytes);
    void (*give_back)(td_runtime *runtime, void *memory);
    void (*for_tiles)(td_runtime *runtime, int64_t tiles, size_t scratch_bytes, td_tile_fn *fn,
                      const void *context);
};

/* Dirty memory, aligned to 64 bytes, until td_give_back or the end of the op. Not from inside a tile. */
static inline void *td_borrow(td_runtime *runtime, size_t bytes) { return runtime->borrow(runtime, bytes); }
static inline void td_give_back(td_runtime *runtime, void *memory) { runtime->give_back(runtime, memory); }

/* Runs every tile once, in any order and on any workers, and returns when all are done. Not from inside a
 * tile. The tiles must follow from the shapes alone, or the bits would depend on the machine's load. With two
 * or more, idle workers are woken, so together they should be worth TD_SHARED_NANOSECONDS; cancellation is
 * noticed between tiles, so one should stay under a few milliseconds where the algorithm allows. */
static inline void td_for_tiles(td_runtime *runtime, int64_t tiles, size_t scratch_bytes, td_tile_fn *fn,
                                const void *context) {
    runtime->for_tiles(runtime, tiles, scratch_bytes, fn, context);
}

/* Work that takes this long is worth a second worker, who starts a few microseconds late. It is then cut into
 * several tiles, so that the first worker takes more of them and both end together. */
enum { TD_SHARED_NANOSECONDS = 24000, TD_FEWEST_SHARED_TILES = 8 };

/* So is quicker work that reads and writes more than this. Two cores have more cache, and each keeps its own
 * part there for the next op, whereas a whole job goes to whichever worker is first. */
enum { TD_SHARED_BYTES = 512 << 10 };

/* Of an odd handful of tiles, the last would leave a second worker idle for much of the time. */
static inline int64_t td_even_tiles(int64_t tiles) { return tiles > 1 ? tiles + tiles % 2 : tiles; }

/* Every BLAS and LAPACK call stands between these two. A fault in there leaks one of OpenBLAS's buffers for
 * good, so the daemon has to know where it happened. */
extern _Thread_local volatile int td_inside_blas;
static inline void td_blas_enter(void) { td_inside_blas = 1; }
static inline void td_blas_leave(void) { td_inside_blas = 0; }
