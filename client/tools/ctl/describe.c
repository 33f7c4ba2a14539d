#include "client/tools/ctl/describe.h"

#include <inttypes.h>

#include "base/checked.h"
#include "client/tools/ctl/print.h"

enum { PAGE_WIDTH = 100 };

static const char *text_of(const td_value *value) { return td_value_text(value) ? td_value_text(value) : ""; }
static const char *text_at(const td_value *map, const char *key) { return text_of(td_value_get(map, key)); }

int put_safely(FILE *stream, td_text text) {
    int width = 0;
    for (size_t at = 0, size; at < text.length; at += size + (size == 0), width++) {
        uint32_t character = 0;
        size = td_utf8_next(text.bytes + at, text.length - at, &character);
        if (character < 0x20 || (character >= 0x7f && character < 0xa0))
            fputc('?', stream);
        else
            fwrite(text.bytes + at, 1, size, stream);
    }
    return width;
}

static int put_text(const char *text) { return put_safely(stdout, td_text_of(text)); }

/* Returns the column after the word. */
static int put_word(const char *word, size_t length, int column, int indent) {
    if (column > indent && column + 1 + (int)length > PAGE_WIDTH) {
        putchar('\n');
        column = 0;
    }
    column += printf("%*s", column < indent ? indent - column : 1, "");
    return column + put_safely(stdout, (td_text){word, length});
}

static void put_paragraph(const char *text, int indent) {
    int column = 0;
    for (size_t length; (length = strcspn(text += strspn(text, " \n"), " \n")); text += length)
        column = put_word(text, length, column, indent);
    if (column) putchar('\n');
}

static void put_plain(const td_value *value) {
    if (td_value_text(value))
        put_text(td_value_text(value));
    else
        print_json(value);
}

static void put_list(const td_value *list, const char *separator) {
    for (size_t i = 0; i < td_value_length(list); i++) {
        if (i > 0) fputs(separator, stdout);
        put_plain(td_value_at(list, i));
    }
}

static void describe_map(const td_value *map, int indent) {
    for (size_t i = 0; i < td_value_length(map); i++) {
        const td_value *value = td_value_at(map, i);
        bool nests = td_value_kind_of(value) == TD_VALUE_MAP;
        printf("%*s", indent, "");
        put_text(td_value_key_at(map, i) ? td_value_key_at(map, i) : "");
        fputs(nests ? ":" : ": ", stdout);
        if (!nests) put_plain(value);
        putchar('\n');
        if (nests) describe_map(value, indent + 2);
    }
}

void describe_value(const td_value *value) {
    if (td_value_kind_of(value) == TD_VALUE_MAP) return describe_map(value, 0);
    put_plain(value);
    putchar('\n');
}

void describe_tensor(const td_tensor *tensor) {
    put_text(td_tensor_name(tensor) ? td_tensor_name(tensor) : "");
    printf("  %s %s\n", td_dtype_name(td_tensor_dtype(tensor)),
           td_list_text(td_tensor_rank(tensor), td_tensor_shape(tensor)).text);
}

void describe_list(const td_value *result) {
    const td_value *tensors = td_value_get(result, "tensors"), *graphs = td_value_get(result, "graphs");
    for (size_t i = 0; i < td_value_length(tensors); i++) {
        const td_value *tensor = td_value_at(tensors, i);
        put_text(text_at(tensor, "name"));
        putchar('\t');
        put_text(text_at(tensor, "dtype"));
        putchar('\t');
        print_json(td_value_get(tensor, "shape"));
        printf("\t%" PRIu64 " bytes\n", td_value_uint(td_value_get(tensor, "bytes")));
    }
    const td_value *prepared = td_value_get(result, "prepared");
    for (size_t i = 0; i < td_value_length(prepared); i++) {
        put_text(text_at(td_value_at(prepared, i), "name"));
        printf("\tgraph\t\t%" PRIu64 " bytes\n",
               td_value_uint(td_value_get(td_value_at(prepared, i), "bytes")));
    }
    for (size_t i = 0; !prepared && i < td_value_length(graphs); i++) { /* an older daemon gives only names */
        put_text(text_of(td_value_at(graphs, i)));
        puts("\tgraph");
    }
}

static void describe_port(const char *kind, const td_value *port) {
    const td_value *shape = td_value_get(port, "shape");
    printf("%s\t", kind);
    put_text(text_at(port, "name"));
    if (td_value_text(td_value_get(port, "dtype"))) putchar('\t');
    put_text(text_at(port, "dtype"));
    if (td_value_kind_of(shape) == TD_VALUE_LIST) {
        fputs("\t[", stdout);
        for (size_t i = 0; i < td_value_length(shape); i++) {
            if (i > 0) fputs(", ", stdout);
            if (td_value_kind_of(td_value_at(shape, i)) == TD_VALUE_NIL)
                putchar('?');
            else
                put_plain(td_value_at(shape, i));
        }
        putchar(']');
    }
    putchar('\n');
}

void describe_signature(const td_value *result) {
    const td_value *inputs = td_value_get(result, "inputs"), *outputs = td_value_get(result, "outputs");
    for (size_t i = 0; i < td_value_length(inputs); i++) describe_port("input", td_value_at(inputs, i));
    for (size_t i = 0; i < td_value_length(outputs); i++) describe_port("output", td_value_at(outputs, i));
    if (td_value_get(result, "batch"))
        printf("batch\t%" PRIu64 "\n", td_value_uint(td_value_get(result, "batch")));
    if (!td_value_get(result, "classes")) return;
    fputs("classes\t", stdout);
    put_list(td_value_get(result, "classes"), ", ");
    putchar('\n');
}

static bool flag_at(const td_value *map, const char *key) { return td_value_bool(td_value_get(map, key)); }

static void describe_usage(const td_value *op) {
    const td_value *inputs = td_value_get(op, "inputs"), *config = td_value_get(op, "config");
    fputs("Usage: tensorctl ", stdout);
    put_text(text_at(op, "name"));
    for (size_t i = 0; i < td_value_length(inputs); i++) {
        const td_value *input = td_value_at(inputs, i);
        fputs(flag_at(input, "optional") ? " [" : " ", stdout);
        put_text(text_at(input, "name"));
        fputs(flag_at(input, "optional") ? "]" : flag_at(input, "variadic") ? "..." : "", stdout);
    }
    for (size_t i = 0; i < td_value_length(config); i++) {
        const td_value *key = td_value_at(config, i);
        fputs(flag_at(key, "required") ? " " : " [", stdout);
        put_text(text_at(key, "name"));
        fputs(flag_at(key, "required") ? "=..." : "=...]", stdout);
    }
    puts("\n");
}

static void describe_key(const td_value *key) {
    fputs("  ", stdout);
    put_text(text_at(key, "name"));
    fputs(": ", stdout);
    if (td_value_get(key, "choices"))
        put_list(td_value_get(key, "choices"), " | ");
    else
        put_text(text_at(key, "type"));
    if (td_value_get(key, "default")) {
        fputs(", default ", stdout);
        put_plain(td_value_get(key, "default"));
    }
    puts(flag_at(key, "required") ? ", required" : "");
    put_paragraph(text_at(key, "doc"), 6);
}

static void put_dtypes(const td_value *dtypes, int column, int indent) {
    for (size_t i = 0; i < td_value_length(dtypes); i++) {
        const char *dtype = text_of(td_value_at(dtypes, i));
        column = put_word(dtype, strlen(dtype), column, indent);
    }
}

/* Only an input that does not share the op's dtype needs a line. */
static void describe_input(const td_value *input) {
    static const char *const roles[][2] = {{"index", "indices, of an int or a float dtype"},
                                           {"predicate", "any dtype"},
                                           {"any", "any dtype"},
                                           {"type", "any dtype; only its dtype and shape are read"}};
    const char *role = text_at(input, "role");
    if (strcmp(role, "value") == 0) return;
    int column = printf("  ");
    column += put_text(text_at(input, "name"));
    column += printf(":");
    for (size_t i = 0; i < TD_COUNT_OF(roles); i++)
        if (strcmp(role, roles[i][0]) == 0) column += printf(" %s", roles[i][1]);
    put_dtypes(td_value_get(input, "dtypes"), column, 4);
    putchar('\n');
}

static void describe_op(const td_value *op) {
    const td_value *config = td_value_get(op, "config"), *inputs = td_value_get(op, "inputs");
    describe_usage(op);
    put_paragraph(text_at(op, "summary"), 2);
    fputs("\nOutputs: ", stdout);
    put_list(td_value_get(op, "outputs"), ", ");
    puts(flag_at(op, "variable_outputs") ? " (the settings decide how many)" : "");
    put_dtypes(td_value_get(op, "dtypes"), printf("Dtypes:"), 9);
    putchar('\n');
    for (size_t i = 0; i < td_value_length(inputs); i++) describe_input(td_value_at(inputs, i));
    if (td_value_length(config)) puts("Settings:");
    for (size_t i = 0; i < td_value_length(config); i++) describe_key(td_value_at(config, i));
}

static void list_ops(const td_value *ops) {
    const char *family = NULL;
    int column = 0;
    for (size_t i = 0; i < td_value_length(ops); i++) {
        const char *name = text_at(td_value_at(ops, i), "name"),
                   *its_family = text_at(td_value_at(ops, i), "family");
        if (!family || strcmp(family, its_family) != 0) {
            if (family) putchar('\n');
            column = put_text(family = its_family);
        }
        column = put_word(name, strlen(name), column, 14);
    }
    puts("\n\ntensorctl ops NAME explains one.");
}

void describe_ops(const td_value *result, bool in_full) {
    const td_value *ops = td_value_get(result, "ops");
    if (in_full)
        describe_op(td_value_at(ops, 0));
    else
        list_ops(ops);
}
