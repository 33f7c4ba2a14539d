#include <criterion/criterion.h>

#include "client/lib/rope.h"
#include "tests/support/random.h"

TestSuite(rope, .timeout = 60);

Test(rope, gives_back_what_went_in_whatever_the_size_of_the_writes) {
    static char source[1 << 20];
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof source; i++) source[i] = (char)random_below(&random, 256);
    td_rope rope = {0};
    size_t put = 0, taken = 0;
    while (taken < sizeof source) {
        for (int pieces = (int)random_below(&random, 4); pieces > 0 && put < sizeof source; pieces--) {
            size_t size = random_below(&random, 200) % (sizeof source - put + 1);
            (random_below(&random, 2) ? td_rope_write : td_rope_splice)(&rope, source + put, size);
            put += size;
        }
        struct iovec vectors[5];
        size_t offered = 0;
        bool intact = true;
        for (int i = 0, count = td_rope_peek(&rope, vectors, 5); i < count; offered += vectors[i++].iov_len)
            intact &= memcmp(vectors[i].iov_base, source + taken + offered, vectors[i].iov_len) == 0;
        if (!intact || rope.size != put - taken || (offered == 0) != (put == taken))
            cr_assert_fail("at byte %zu", taken);
        size_t written = random_below(&random, 2) ? offered : (size_t)random_below(&random, offered + 1);
        td_rope_consume(&rope, written);
        taken += written;
    }
    cr_assert_lt(rope.capacity, sizeof source / 8, "what was sent must not pile up");
    td_rope_free(&rope);
}
