#include "server/http/json_reader.h"

#include <math.h>
#include <stdlib.h>

#include "protocol/writer.h"

enum { BODY_NESTING = TD_MAX_NESTING - 2, MOST_PLACES = 27, LONGEST_NUMBER = 1100, ITEMS_PER_CHECK = 4096 };

typedef struct {
    const char *start, *at, *end;
    td_frame_builder *frame;
    td_error *error;
    size_t items;
} json_reader;

static td_status expected(const json_reader *self, const char *what) {
    const td_text rest = {self->at, (size_t)td_min(self->end - self->at, 20)};
    return td_fail(self->error, TD_PARSE_ERROR, "the body is not JSON: expected %s at byte %td, but found %s",
                   what, self->at - self->start, rest.length ? td_quote(rest).text : "the end");
}

/* The next character that is not a space, or 0 at the end. */
static char look(json_reader *self) {
    for (; self->at < self->end; self->at++)
        if (*self->at != ' ' && *self->at != '\n' && *self->at != '\r' && *self->at != '\t') return *self->at;
    return 0;
}

static bool take(json_reader *self, char character) {
    if (self->at == self->end || *self->at != character) return false;
    self->at++;
    return true;
}

static bool take_word(json_reader *self, const char *word) {
    const size_t length = strlen(word);
    look(self);
    if ((size_t)(self->end - self->at) < length || memcmp(self->at, word, length) != 0) return false;
    self->at += length;
    return true;
}

/* ---- Numbers ---- */

/* The digits of a number, without its point. */
typedef struct {
    uint64_t digits;
    bool is_too_long;
} digit_run;

/* Returns how many there were. */
static int64_t take_digits(json_reader *self, digit_run *run) {
    const char *first = self->at;
    for (; self->at < self->end && *self->at >= '0' && *self->at <= '9'; self->at++)
        run->is_too_long |= __builtin_mul_overflow(run->digits, 10, &run->digits) ||
                            __builtin_add_overflow(run->digits, *self->at - '0', &run->digits);
    return self->at - first;
}

/* digits / 10^places, rounded as strtod does in a fifth of its time: 5^places fits 64 bits, and the quotient
 * has more bits than a double, the last of which stands for any remainder. */
static double divide_exactly(uint64_t digits, int places) {
    if (digits == 0) return 0;
    uint64_t divisor = 1;
    for (int i = 0; i < places; i++) divisor *= 5;
    const int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(divisor);
    const unsigned __int128 dividend = (unsigned __int128)digits << shift;
    const uint64_t quotient = (uint64_t)(dividend / divisor);
    return ldexp((double)(quotient | ((unsigned __int128)quotient * divisor != dividend)), -shift - places);
}

static td_status put_long_number(json_reader *self, const char *first) {
    const td_text text = {first, (size_t)(self->at - first)};
    char terminated[LONGEST_NUMBER + 1];
    double number = INFINITY;
    if (text.length <= LONGEST_NUMBER) {
        *(char *)mempcpy(terminated, first, text.length) = 0;
        number = strtod(terminated, NULL);
    }
    if (isinf(number))
        return td_fail(self->error, TD_PARSE_ERROR, "the number %s is too large or too long for float64",
                       td_quote(text).text);
    msgpack_pack_double(&self->frame->packer, number);
    return TD_OK;
}

static td_status read_number(json_reader *self) {
    msgpack_packer *packer = &self->frame->packer;
    const char *first = self->at;
    const bool is_negative = take(self, '-');
    digit_run run = {0};
    int64_t places = 0;
    if (!take(self, '0') && !take_digits(self, &run)) return expected(self, "a value");
    if (take(self, '.') && !(places = take_digits(self, &run))) return expected(self, "a digit");
    if (take(self, 'e') || take(self, 'E')) {
        if (!take(self, '+')) take(self, '-');
        return take_digits(self, &run) ? put_long_number(self, first) : expected(self, "a digit");
    }
    /* -0 needs a float. */
    if (run.is_too_long || places > MOST_PLACES || (places == 0 && is_negative && run.digits - 1 > INT64_MAX))
        return put_long_number(self, first);
    if (places > 0)
        msgpack_pack_double(packer, (is_negative ? -1 : 1) * divide_exactly(run.digits, (int)places));
    else if (is_negative)
        msgpack_pack_int64(packer, (int64_t)(0 - run.digits));
    else
        msgpack_pack_uint64(packer, run.digits);
    return TD_OK;
}

/* A client whose library writes only strict JSON can put these in quotes, among a tensor's values. */
static bool take_non_finite(json_reader *self, bool is_quoted) {
    static const struct {
        const char *spellings[2];
        double number;
    } words[] = {{{"NaN", "\"NaN\""}, NAN},
                 {{"Infinity", "\"Infinity\""}, INFINITY},
                 {{"-Infinity", "\"-Infinity\""}, -INFINITY}};
    for (size_t i = 0; i < TD_COUNT_OF(words); i++) {
        if (!take_word(self, words[i].spellings[is_quoted])) continue;
        msgpack_pack_double(&self->frame->packer, words[i].number);
        return true;
    }
    return false;
}

/* ---- Strings ---- */

static bool take_hex(json_reader *self, uint32_t *unit) {
    char digits[5] = "";
    if (self->end - self->at < 4) return false;
    if (strspn(memcpy(digits, self->at, 4), "0123456789abcdefABCDEF") < 4) return false;
    self->at += 4;
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    return true;
}

/* What follows a backslash. */
static bool take_escape(json_reader *self, uint32_t *character) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    for (int i = 0; letters[i]; i++) {
        *character = (uint32_t)meanings[i];
        if (take(self, letters[i])) return true;
    }
    uint32_t low;
    if (!take(self, 'u') || !take_hex(self, character)) return false;
    if (*character >> 11 != 0xd800 >> 11) return true;
    if (*character >= 0xdc00 || !take(self, '\\') || !take(self, 'u') || !take_hex(self, &low) ||
        low >> 10 != 0xdc00 >> 10)
        return false;
    *character = 0x10000 + ((*character & 0x3ff) << 10 | (low & 0x3ff));
    return true;
}

static void emit(char *bytes, size_t *length, uint32_t byte) {
    if (bytes) bytes[*length] = (char)byte;
    ++*length;
}

/* Each of these two reads up to the closing quote, and only measures if `bytes` is NULL. */
static td_status decode_text(json_reader *self, char *bytes, size_t *length) {
    while (!take(self, '"')) {
        uint32_t character;
        if (self->at == self->end || (uint8_t)*self->at < ' ') return expected(self, "a closing quote");
        if (!take(self, '\\')) {
            emit(bytes, length, (uint8_t)*self->at++);
            continue;
        }
        if (!take_escape(self, &character)) return expected(self, "a valid escape");
        int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
        emit(bytes, length, (more ? 0xff80U >> more : 0) | character >> 6 * more);
        while (more-- > 0) emit(bytes, length, 0x80 | (character >> 6 * more & 0x3f));
    }
    return TD_OK;
}

static int sextet_of(uint32_t character) {
    if (character - 'A' < 26) return (int)character - 'A';
    if (character - 'a' < 26) return (int)character - 'a' + 26;
    if (character - '0' < 10) return (int)character - '0' + 52;
    return character == '+' ? 62 : character == '/' ? 63 : -1;
}

static td_status decode_base64(json_reader *self, char *bytes, size_t *length) {
    uint32_t bits = 0, count = 0;
    while (self->at < self->end && *self->at != '"' && *self->at != '=') {
        uint32_t character = (uint8_t)*self->at++;
        const int sextet = character != '\\' || take_escape(self, &character) ? sextet_of(character) : -1;
        if (sextet < 0) return self->at--, expected(self, "base64");
        bits = bits << 6 | (uint32_t)sextet;
        if ((count += 6) >= 8) emit(bytes, length, bits >> (count -= 8));
    }
    if (take(self, '=')) take(self, '=');
    return take(self, '"') ? TD_OK : expected(self, "a closing quote");
}

static td_status read_string(json_reader *self, td_status (*decode)(json_reader *, char *, size_t *)) {
    if (!take_word(self, "\"")) return expected(self, "a string");
    const char *first = self->at;
    size_t length = 0;
    TD_TRY(decode(self, NULL, &length));
    char *bytes = td_frame_add_string(self->frame, length);
    self->at = first;
    return bytes ? decode(self, bytes, &(size_t){0}) : self->frame->status;
}

/* ---- Lists and maps ---- */

static td_status read_value(json_reader *self, int depth, bool holds_numbers);

static td_status read_pair(json_reader *self, int depth) {
    look(self);
    const char *first = self->at;
    TD_TRY(read_string(self, decode_text));
    const td_text key = {first + 1, (size_t)(self->at - first) - 2};
    if (!take_word(self, ":")) return expected(self, "a colon");
    return read_value(self, depth, td_text_is_key(key, "values") || td_text_is_key(key, "data"));
}

static td_status read_items(json_reader *self, td_token_kind kind, int depth, bool holds_numbers) {
    const bool is_map = kind == TD_TOKEN_MAP;
    const char closer = is_map ? '}' : ']';
    if (depth > BODY_NESTING)
        return td_fail(self->error, TD_LIMIT_EXCEEDED,
                       "the body nests deeper than the limit of %d; send the values flat, with a shape",
                       BODY_NESTING);
    const size_t position = td_frame_open(self->frame, kind);
    uint32_t count = 0;
    for (; look(self) != closer; count++) {
        if (count > 0 && !take(self, ',')) return expected(self, is_map ? "a comma or }" : "a comma or ]");
        TD_TRY(self->frame->status);
        if (count == TD_MAX_PLAIN_VALUES)
            return td_fail(self->error, TD_LIMIT_EXCEEDED,
                           "a list has more than the limit of %d plain values: send bytes",
                           TD_MAX_PLAIN_VALUES);
        if (++self->items % ITEMS_PER_CHECK == 0) TD_TRY(td_job_check(&self->frame->request->job));
        TD_TRY(is_map ? read_pair(self, depth) : read_value(self, depth, holds_numbers));
    }
    self->at++;
    td_frame_close(self->frame, position, count);
    return TD_OK;
}

static td_status read_map(json_reader *self, int depth) {
    const char *first = self->at;
    if (take_word(self, "\"base64\"") && take_word(self, ":") && look(self) == '"') {
        TD_TRY(read_string(self, decode_base64));
        return take_word(self, "}") ? TD_OK : expected(self, "}");
    }
    self->at = first;
    return read_items(self, TD_TOKEN_MAP, depth, false);
}

static td_status read_value(json_reader *self, int depth, bool holds_numbers) {
    msgpack_packer *packer = &self->frame->packer;
    const char first = look(self);
    if ((first >= '0' && first <= '9') || (first == '-' && self->at + 1 < self->end && self->at[1] != 'I'))
        return read_number(self);
    if (take(self, '[')) return read_items(self, TD_TOKEN_ARRAY, depth + 1, holds_numbers);
    if (take(self, '{')) return read_map(self, depth + 1);
    if (first == '"')
        return holds_numbers && take_non_finite(self, true) ? TD_OK : read_string(self, decode_text);
    if (take_word(self, "null"))
        msgpack_pack_nil(packer);
    else if (take_word(self, "true") || take_word(self, "false"))
        td_put_bool(packer, first == 't');
    else if (!take_non_finite(self, false))
        return read_number(self);
    return TD_OK;
}

td_status td_read_json(td_text text, td_frame_builder *frame) {
    json_reader self = {text.bytes, text.bytes, text.bytes + text.length, frame, &frame->request->error};
    TD_TRY(read_value(&self, 0, false));
    TD_TRY(frame->status);
    look(&self);
    return self.at == self.end ? TD_OK : expected(&self, "the end");
}
