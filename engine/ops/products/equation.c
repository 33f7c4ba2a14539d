#include "engine/ops/products/equation.h"

#include <stdlib.h>

static td_phrase label_text(int32_t character) {
    char bytes[4];
    const size_t length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, character >>= 6) bytes[i] = (char)(0x80 | (character & 0x3f));
    bytes[0] = (char)(length == 1 ? character : 0xff00 >> length | character);
    return td_quote((td_text){bytes, length});
}

static bool is_label(uint32_t c) {
    return c >= 0x80 || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

static bool continues_with(td_text text, size_t at, const char *word) {
    return text.length - at >= strlen(word) && memcmp(text.bytes + at, word, strlen(word)) == 0;
}

static td_status refuse_at(td_call *call, td_text text, size_t at, const char *fault) {
    return td_fail(
        call->error, TD_INVALID_CONFIG, "equation: %s at byte %zu, where it reads %s", fault, at,
        td_quote((td_text){text.bytes + at, (size_t)td_min((int64_t)(text.length - at), 16)}).text);
}

static td_status split_terms(td_call *call, td_text text, td_equation *equation) {
    int term = 0, count = 0;
    bool has_ellipsis = false;
    equation->starts[0] = 0;
    for (size_t at = 0, length; at < text.length; at += length) {
        uint32_t character = 0;
        length = td_utf8_next(text.bytes + at, text.length - at, &character);
        if (character == ',' || continues_with(text, at, "->")) {
            if (equation->has_output) return refuse_at(call, text, at, "a second output");
            if (character != ',') equation->has_output = true, length = 2;
            equation->starts[++term] = count;
            has_ellipsis = false;
        } else if (continues_with(text, at, "...")) {
            if (has_ellipsis) return refuse_at(call, text, at, "a second ellipsis in one term");
            equation->characters[count++] = TD_ELLIPSIS;
            has_ellipsis = true, length = 3;
        } else if (length > 0 && is_label(character)) {
            equation->characters[count++] = (int32_t)character;
        } else if (character != ' ') {
            return refuse_at(call, text, at, "expected a letter, a digit, \",\", \"...\" or \"->\"");
        }
    }
    equation->starts[term + 1] = equation->starts[term + 2] = count;
    return TD_OK;
}

static int compare_characters(const void *x, const void *y) {
    return *(const int32_t *)x - *(const int32_t *)y;
}

static void list_alphabet(td_equation *equation) {
    const int count = equation->starts[equation->operand_count];
    int32_t *alphabet = equation->alphabet;
    memcpy(alphabet, equation->characters, (size_t)count * sizeof *alphabet);
    qsort(alphabet, (size_t)count, sizeof *alphabet, compare_characters);
    int size = 0;
    for (int i = 0; i < count; i++) {
        if (alphabet[i] == TD_ELLIPSIS) continue;
        if (size == 0 || alphabet[size - 1] != alphabet[i])
            equation->occurrences[size] = 0, alphabet[size++] = alphabet[i];
        equation->occurrences[size - 1]++;
    }
    equation->alphabet_size = size;
}

/* -1 if no input has it. */
static int32_t label_of(const td_equation *equation, int32_t character) {
    const int32_t *found = bsearch(&character, equation->alphabet, (size_t)equation->alphabet_size,
                                   sizeof character, compare_characters);
    return found ? (int32_t)(found - equation->alphabet) : -1;
}

static td_status check_output(td_call *call, td_equation *equation) {
    const int32_t *starts = &equation->starts[equation->operand_count];
    for (int i = starts[0]; i < starts[1]; i++) {
        const int32_t character = equation->characters[i], label = label_of(equation, character);
        if (character == TD_ELLIPSIS) continue;
        if (label < 0)
            return td_fail(call->error, TD_INVALID_CONFIG, "equation: output label %s is in no input",
                           label_text(character).text);
        if (equation->occurrences[label] == 0)
            return td_fail(call->error, TD_INVALID_CONFIG, "equation: the output has label %s twice",
                           label_text(character).text);
        equation->occurrences[label] = 0; /* only an implicit output needs the count */
    }
    return TD_OK;
}

td_status td_parse_equation(td_call *call, td_text text, td_equation *equation) {
    enum { MOST_BYTES = (TD_MAX_OPERANDS + 1) * (TD_MAX_RANK + 1) * 5 }; /* four to a label, and a space */
    if (text.length > MOST_BYTES)
        return td_fail(call->error, TD_LIMIT_EXCEEDED, "equation has %zu bytes; the limit is %d", text.length,
                       MOST_BYTES);
    int32_t *memory = td_call_allocate(call, 4 * text.length + 3, sizeof *memory);
    if (!memory) return call->error->code;
    *equation = (td_equation){
        1, false, memory + 3 * text.length, memory, 0, memory + text.length, memory + 2 * text.length};
    TD_TRY(split_terms(call, text, equation));
    for (size_t at = 0; at < text.length; at++) equation->operand_count += text.bytes[at] == ',';
    if (equation->operand_count != call->input_count)
        return td_fail(call->error, TD_INVALID_REQUEST,
                       "the equation has terms for %d inputs, but the request has %d",
                       equation->operand_count, call->input_count);
    list_alphabet(equation);
    return check_output(call, equation);
}

/* The axes that an ellipsis covers are labelled after the alphabet, from the last one backwards. */
typedef struct {
    const td_equation *equation;
    int32_t *labels;
    int64_t *extents;
    int count, ellipsis_rank;
} binding;

static int named_rank(const td_equation *equation, int term, bool *has_ellipsis) {
    *has_ellipsis = false;
    for (int i = equation->starts[term]; i < equation->starts[term + 1]; i++)
        *has_ellipsis |= equation->characters[i] == TD_ELLIPSIS;
    return equation->starts[term + 1] - equation->starts[term] - *has_ellipsis;
}

static void add_ellipsis(binding *bound, int covered) {
    while (covered > 0) bound->labels[bound->count++] = bound->equation->alphabet_size + --covered;
}

static void add_term(binding *bound, int term, int covered) {
    const td_equation *equation = bound->equation;
    for (int i = equation->starts[term]; i < equation->starts[term + 1]; i++)
        if (equation->characters[i] == TD_ELLIPSIS)
            add_ellipsis(bound, covered);
        else
            bound->labels[bound->count++] = label_of(equation, equation->characters[i]);
}

static td_status bind_input(td_call *call, binding *bound, int input) {
    const td_equation *equation = bound->equation;
    const td_view *view = &call->inputs[input];
    bool has_ellipsis;
    const int named = named_rank(equation, input, &has_ellipsis);
    if (has_ellipsis ? view->rank < named : view->rank != named)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "input %d has shape %s, but its term in the equation has %d labels", input,
                       td_shape_text(view).text, named);
    const int32_t *labels = bound->labels + bound->count;
    add_term(bound, input, view->rank - named);
    bound->ellipsis_rank = (int)td_max(bound->ellipsis_rank, view->rank - named);

    for (int axis = 0; axis < view->rank; axis++) {
        const int32_t label = labels[axis];
        for (int other = 0; other < axis; other++)
            if (labels[other] == label && view->shape[other] != view->shape[axis])
                return td_fail(
                    call->error, TD_SHAPE_MISMATCH,
                    "input %d %s repeats label %s on axes %d and %d, whose extents must then be equal", input,
                    td_shape_text(view).text, label_text(equation->alphabet[label]).text, other, axis);
        if (bound->extents[label] == 1) bound->extents[label] = view->shape[axis];
        if (view->shape[axis] != 1 && view->shape[axis] != bound->extents[label])
            return td_fail(call->error, TD_SHAPE_MISMATCH,
                           "%s has extent %" PRId64 " at axis %d of input %d %s, but %" PRId64
                           " in an earlier input; they must be equal, or one of them 1",
                           label < equation->alphabet_size ? label_text(equation->alphabet[label]).text
                                                           : "the ellipsis",
                           view->shape[axis], axis, input, td_shape_text(view).text, bound->extents[label]);
    }
    return TD_OK;
}

static td_status bind_output(td_call *call, binding *bound) {
    const td_equation *equation = bound->equation;
    if (!equation->has_output) {
        add_ellipsis(bound, bound->ellipsis_rank);
        for (int label = 0; label < equation->alphabet_size; label++)
            if (equation->occurrences[label] == 1) bound->labels[bound->count++] = label;
        return TD_OK;
    }
    bool has_ellipsis;
    named_rank(equation, equation->operand_count, &has_ellipsis);
    if (bound->ellipsis_rank > 0 && !has_ellipsis)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "an ellipsis covers %d axes of the inputs, so the output needs one too",
                       bound->ellipsis_rank);
    add_term(bound, equation->operand_count, bound->ellipsis_rank);
    return TD_OK;
}

td_status td_bind_equation(td_call *call, const td_equation *equation, td_network *network) {
    const int inputs = call->input_count;
    size_t axes = 0;
    int most_rank = 0;
    for (int i = 0; i < inputs; i++) {
        axes += (size_t)call->inputs[i].rank;
        most_rank = (int)td_max(most_rank, call->inputs[i].rank);
    }
    const size_t labels = (size_t)equation->alphabet_size + (size_t)most_rank;
    int32_t *starts = td_call_allocate(call, (size_t)inputs + 2 + axes + labels, sizeof *starts);
    int64_t *extents = starts ? td_call_allocate(call, labels + 1, sizeof *extents) : NULL;
    if (!extents) return call->error->code;
    for (size_t label = 0; label < labels; label++) extents[label] = 1;

    binding bound = {equation, starts + inputs + 2, extents};
    for (int i = 0; i < inputs; i++) {
        starts[i] = bound.count;
        TD_TRY(bind_input(call, &bound, i));
    }
    starts[inputs] = bound.count;
    TD_TRY(bind_output(call, &bound));
    starts[inputs + 1] = bound.count;
    *network =
        (td_network){inputs, equation->alphabet_size + bound.ellipsis_rank, starts, bound.labels, extents};
    return td_check_rank(call, td_term_rank(network, inputs));
}

static int32_t take_out(int32_t *list, int *length, int64_t position) {
    const int32_t tensor = list[position];
    memmove(list + position, list + position + 1, (size_t)(--*length - position) * sizeof *list);
    return tensor;
}

td_status td_parse_path(td_call *call, td_ints path, td_join **joins) {
    const int inputs = call->input_count, steps = path.count / 2;
    if (steps > 3 * inputs)
        return td_fail(call->error, TD_INVALID_CONFIG, "path has %d steps; %d inputs need %d pairs", steps,
                       inputs, inputs - 1);
    int32_t *list = td_call_allocate(call, (size_t)inputs, sizeof *list);
    *joins = list ? td_call_allocate(call, (size_t)inputs, sizeof **joins) : NULL;
    if (!*joins) return call->error->code;
    for (int i = 0; i < inputs; i++) list[i] = i;

    int length = inputs, made = 0;
    for (int step = 0; step < steps; step++) {
        const int64_t *pair = &path.items[2 * step], low = td_min(pair[0], pair[1]),
                      high = td_max(pair[0], pair[1]);
        if (low < 0 || high >= length)
            return td_fail(call->error, TD_INVALID_CONFIG,
                           "path: step %d is %s, but only positions 0 to %d exist by then", step,
                           td_list_text(2, pair).text, length - 1);
        int32_t tensor = take_out(list, &length, high);
        if (low < high) { /* a step of one only moves its operand to the end */
            (*joins)[made] = (td_join){{take_out(list, &length, low), tensor}};
            tensor = inputs + made++;
        }
        list[length++] = tensor;
    }
    if (length == 1) return TD_OK;
    return td_fail(call->error, TD_INVALID_CONFIG, "path leaves %d operands; %d inputs need %d pairs", length,
                   inputs, inputs - 1);
}
