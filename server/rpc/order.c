#include "server/rpc/order.h"

static td_turn *turn_of(const td_link *link) { return TD_CONTAINER(link, td_turn, link); }

void td_claims_read_all(td_claims *claims) {
    claims->reads_all = true;
    claims->touched_bits = UINT64_MAX;
}

void td_claims_add(td_claims *claims, td_claim claim) {
    if (claims->writes_all || (claims->reads_all && !claim.writes)) return;
    if (claims->count == TD_MAX_CLAIMS) {
        if (claim.writes)
            *claims = td_claims_everything();
        else
            td_claims_read_all(claims);
        return;
    }
    claims->items[claims->count++] = claim;
    claims->touched_bits |= UINT64_C(1) << claim.key % 64;
    if (claim.writes) claims->written_bits |= UINT64_C(1) << claim.key % 64;
}

static bool disturbs(const td_claims *writer, const td_claims *other) {
    if (!(writer->written_bits & other->touched_bits)) return false;
    if (writer->writes_all || other->reads_all) return true;
    for (const td_claim *a = writer->items; a < writer->items + writer->count; a++)
        for (const td_claim *b = other->items; a->writes && b < other->items + other->count; b++)
            if (a->key == b->key && a->begin < b->end && b->begin < a->end) return true;
    return false;
}

static bool conflict(const td_claims *a, const td_claims *b) { return disturbs(a, b) || disturbs(b, a); }

void td_order_join(td_link *order, td_turn *turn) {
    for (td_link *link = order->next; link != order; link = link->next)
        turn->blockers += conflict(&turn_of(link)->claims, &turn->claims);
    td_list_append(order, &turn->link);
}

void td_order_narrow(td_link *order, td_turn *turn, td_claims claims, void (*on_free)(td_turn *)) {
    for (td_link *link = turn->link.previous; link != order && turn->blockers > 0; link = link->previous)
        turn->blockers -=
            conflict(&turn_of(link)->claims, &turn->claims) && !conflict(&turn_of(link)->claims, &claims);
    for (td_link *link = turn->link.next; link != order; link = link->next) {
        td_turn *later = turn_of(link);
        if (conflict(&later->claims, &turn->claims) && !conflict(&later->claims, &claims) &&
            --later->blockers == 0)
            on_free(later);
    }
    turn->claims = claims;
    if (td_claims_are_empty(&claims)) td_list_remove(&turn->link);
}

bool td_order_is_contested(const td_link *order, const td_turn *turn, const td_claims *claims) {
    for (const td_link *link = order->next; link != order && link != &turn->link; link = link->next)
        if (conflict(&turn_of(link)->claims, claims)) return true;
    return false;
}
