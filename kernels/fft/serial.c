#include "kernels/fft/serial.h"

#include <assert.h>

#include "base/checked.h"

static void *borrow(td_runtime *runtime, size_t bytes) {
    td_serial_runtime *self = (td_serial_runtime *)runtime;
    char *memory = self->free;
    bytes = td_size_align(bytes, TD_SERIAL_ALIGNMENT);
    assert(bytes <= (size_t)(self->end - memory));
    self->free += bytes;
    return memory;
}

static void give_back(td_runtime *runtime, void *memory) { ((td_serial_runtime *)runtime)->free = memory; }

static void for_tiles(td_runtime *runtime, int64_t tiles, size_t scratch_bytes, td_tile_fn *fn,
                      const void *context) {
    void *scratch = borrow(runtime, scratch_bytes);
    if (scratch_bytes) td_fresh_scratch(scratch, scratch_bytes);
    for (int64_t tile = 0; tile < tiles; tile++) fn(context, tile, scratch);
    give_back(runtime, scratch);
}

td_serial_runtime td_serial_runtime_on(void *memory, size_t bytes) {
    return (td_serial_runtime){{borrow, give_back, for_tiles}, memory, (char *)memory + bytes};
}
