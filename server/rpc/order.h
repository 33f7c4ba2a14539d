/* Keeps the requests of one connection in the order sent wherever they touch the same name or memory. */
#pragma once

#include <stdint.h>

#include "base/list.h"

enum { TD_MAX_CLAIMS = 16 };

/* Names are compared by hash: a collision costs some parallelism and nothing else. */
typedef struct {
    uint64_t key;
    int64_t begin, end;
    bool writes;
} td_claim;

/* All zero claims nothing. What does not fit in the list widens to "everything". */
typedef struct {
    uint64_t touched_bits, written_bits; /* one bit per key, to dismiss most pairs at once */
    bool reads_all, writes_all;
    int count;
    td_claim *items; /* room for TD_MAX_CLAIMS */
} td_claims;

void td_claims_add(td_claims *claims, td_claim claim);
void td_claims_read_all(td_claims *claims);
static inline td_claims td_claims_everything(void) { return (td_claims){UINT64_MAX, UINT64_MAX, true, true}; }
static inline bool td_claims_are_empty(const td_claims *claims) { return !claims->touched_bits; }

typedef struct td_turn {
    td_link link;
    int blockers; /* earlier turns that it conflicts with */
    td_claims claims;
} td_turn;

void td_order_join(td_link *order, td_turn *turn);

/* Gives up all of a turn's claims but these; with none left, it leaves the order. `on_free` is called for
 * each later turn that nothing blocks any more. */
void td_order_narrow(td_link *order, td_turn *turn, td_claims claims, void (*on_free)(td_turn *));

/* Whether a turn before this one (any turn, if it has not joined) conflicts with these claims. */
bool td_order_is_contested(const td_link *order, const td_turn *turn, const td_claims *claims);
