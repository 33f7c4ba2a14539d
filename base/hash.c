#include "base/hash.h"

#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"

static uint64_t seed[2] = {0x9e3779b97f4a7c15U, 0xd6e8feb86659fd93U};

uint64_t td_random(void) {
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits) return bits;
    return td_hash_number((uint64_t)td_now() + ((uint64_t)getpid() << 40)); /* early in boot */
}

void td_hash_seed(void) {
    seed[0] = td_random();
    seed[1] = td_random() | 1;
}

uint64_t td_hash_number(uint64_t number) {
    unsigned __int128 product = (unsigned __int128)(number ^ seed[0]) * seed[1];
    product = (unsigned __int128)((uint64_t)product ^ (uint64_t)(product >> 64)) * 0xbf58476d1ce4e5b9U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t td_hash(td_text text) {
    uint64_t hash = td_hash_number(text.length), word;
    for (; text.length >= sizeof word; text.bytes += sizeof word, text.length -= sizeof word) {
        memcpy(&word, text.bytes, sizeof word);
        hash = td_hash_number(hash ^ word);
    }
    word = 0;
    for (size_t i = 0; i < text.length; i++) word = word << 8 | (uint8_t)text.bytes[i];
    return td_hash_number(hash ^ word);
}
