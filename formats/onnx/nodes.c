#include "formats/onnx/nodes.h"

#include <stdio.h>

#include "formats/onnx/protobuf.h"
#include "formats/onnx/table.h"

enum {
    NODE_INPUT = 1,
    NODE_OUTPUT,
    NODE_NAME,
    NODE_OPERATOR,
    NODE_ATTRIBUTE,
    NODE_DOMAIN = 7,
    NODE_OVERLOAD
};
enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUT = 4,
    FUNCTION_OUTPUT = 5,
    FUNCTION_NODE = 7,
    FUNCTION_OPSET = 9,
    FUNCTION_DOMAIN = 10,
    FUNCTION_DEFAULT = 11,
    FUNCTION_OVERLOAD = 13
};

static td_text domain_in(td_lowering *node, td_text message, uint32_t field) {
    const td_text domain = td_bytes_field(node, message, field);
    return domain.length ? domain : td_text_of(TD_DEFAULT_DOMAIN);
}

td_onnx_node td_read_onnx_node(td_lowering *node, td_text message) {
    return (td_onnx_node){
        td_bytes_field(node, message, NODE_NAME),        domain_in(node, message, NODE_DOMAIN),
        td_bytes_field(node, message, NODE_OPERATOR),    td_bytes_field(node, message, NODE_OVERLOAD),
        td_repeated_field(node, message, NODE_INPUT),    td_repeated_field(node, message, NODE_OUTPUT),
        td_repeated_field(node, message, NODE_ATTRIBUTE)};
}

bool td_go_deeper(td_lowering *node) {
    if (++node->import->nesting > TD_MAX_ONNX_NESTING)
        td_refuse(node, TD_LIMIT_EXCEEDED, "subgraphs and functions are nested deeper than the limit of %d",
                  TD_MAX_ONNX_NESTING);
    return !td_has_failed(node);
}

/* ---- Functions and opsets ---- */

/* "domain.Operator:overload", less what is usual. */
static td_text full_name(td_lowering *node, td_text domain, td_text name, td_text overload) {
    const td_text none = {0},
                  parts[] = {td_text_is(domain, TD_DEFAULT_DOMAIN) ? none : domain, name, overload};
    if (!parts[0].length && !overload.length) return name;
    char *bytes = td_scratch(node, domain.length + name.length + overload.length + 2, 1);
    size_t length = 0;
    for (int i = 0; bytes && i < 3; i++) {
        if (!parts[i].length) continue;
        if (length) bytes[length++] = i == 1 ? '.' : ':';
        memcpy(bytes + length, parts[i].bytes, parts[i].length);
        length += parts[i].length;
    }
    return (td_text){bytes, length};
}

td_onnx_function *td_find_function(td_lowering *node, const td_onnx_node *call) {
    if (node->import->functions.count == 0) return NULL;
    return td_name_find(&node->import->functions,
                        full_name(node, call->domain, call->operator, call->overload));
}

static void read_opsets(td_lowering *node, td_text message, uint32_t number, td_name_map *opsets) {
    for (td_proto_field field = {node, message}; td_next_field(&field);) {
        int *version = field.number == number ? td_scratch(node, 1, sizeof *version) : NULL;
        if (!version) continue;
        const td_text domain = domain_in(node, field.bytes, TD_OPSET_DOMAIN);
        const uint64_t stated = td_last_field(node, field.bytes, TD_OPSET_VERSION).bits;
        *version = stated < INT32_MAX ? (int)stated : INT32_MAX;
        td_name_put(node, opsets, domain, version);
    }
}

static void read_function(td_lowering *node, td_text message) {
    td_onnx_function *function = td_scratch(node, 1, sizeof *function);
    if (!function) return;
    *function = (td_onnx_function){
        td_repeated_field(node, message, FUNCTION_INPUT), td_repeated_field(node, message, FUNCTION_OUTPUT),
        td_repeated_field(node, message, FUNCTION_NODE), td_repeated_field(node, message, FUNCTION_DEFAULT)};
    read_opsets(node, message, FUNCTION_OPSET, &function->opsets);
    td_name_put(node, &node->import->functions,
                full_name(node, domain_in(node, message, FUNCTION_DOMAIN),
                          td_bytes_field(node, message, FUNCTION_NAME),
                          td_bytes_field(node, message, FUNCTION_OVERLOAD)),
                function);
}

/* ---- The survey ---- */

typedef struct {
    td_lowering *top;
    td_name_map missing;
    char names[540];
    int left_out, node_count;
} model_survey;

static void note_missing(model_survey *self, td_text name) {
    if (td_name_find(&self->missing, name)) return;
    td_name_put(self->top, &self->missing, name, self);
    const td_phrase quoted = td_quote(name);
    const size_t used = strlen(self->names), length = strlen(quoted.text) - 2;
    if (used + length + 3 > sizeof self->names)
        self->left_out++;
    else
        snprintf(self->names + used, sizeof self->names - used, "%s%.*s", used ? ", " : "", (int)length,
                 quoted.text + 1);
}

static void survey_nodes(model_survey *self, td_texts nodes);

static void survey_subgraphs(model_survey *self, td_texts attributes) {
    for (int i = 0; i < attributes.count; i++) {
        const td_text graph = td_bytes_field(self->top, attributes.items[i], TD_ATTRIBUTE_GRAPH);
        if (graph.bytes) survey_nodes(self, td_repeated_field(self->top, graph, TD_GRAPH_NODE));
    }
}

static void survey_node(model_survey *self, td_text message) {
    const td_onnx_node call = td_read_onnx_node(self->top, message);
    survey_subgraphs(self, call.attributes);
    if (td_find_operator(call.domain, call.operator)) return;
    const td_text name = full_name(self->top, call.domain, call.operator, call.overload);
    td_onnx_function *function = td_find_function(self->top, &call);
    if (!function) {
        note_missing(self, name);
    } else if (function->state == TD_ENTERED) {
        td_refuse(self->top, TD_INVALID_REQUEST, "the function %s is recursive", td_quote(name).text);
    } else if (function->state == TD_UNSEEN) {
        function->state = TD_ENTERED;
        survey_subgraphs(self, function->defaults);
        survey_nodes(self, function->nodes);
        function->state = TD_SURVEYED;
    }
}

static void survey_nodes(model_survey *self, td_texts nodes) {
    if ((self->node_count += (int)td_min(nodes.count, TD_MAX_NODES + 1)) > TD_MAX_NODES)
        td_refuse(self->top, TD_LIMIT_EXCEEDED, "the model has more nodes than the limit of %d",
                  TD_MAX_NODES);
    td_go_deeper(self->top);
    for (int i = 0; i < nodes.count && !td_has_failed(self->top); i++) survey_node(self, nodes.items[i]);
    self->top->import->nesting--;
}

void td_survey_model(td_lowering *top, td_text model, td_text graph, td_name_map *opsets) {
    read_opsets(top, model, TD_MODEL_OPSET, opsets);
    for (td_proto_field field = {top, model}; td_next_field(&field);)
        if (field.number == TD_MODEL_FUNCTION) read_function(top, field.bytes);
    model_survey self = {top};
    survey_nodes(&self, td_repeated_field(top, graph, TD_GRAPH_NODE));
    char more[32] = "";
    if (self.left_out) snprintf(more, sizeof more, " and %d more", self.left_out);
    if (self.missing.count)
        td_refuse(top, TD_UNKNOWN_OP, "the model needs operators that are not supported: %s%s", self.names,
                  more);
}

/* ---- Order ---- */

typedef struct {
    enum { WAITING, OPEN, PLACED } state;
    int next_input;
    int reader; /* the node that is waiting for it, or -1 */
} sort_mark;

const int *td_sort_nodes(td_lowering *node, const td_onnx_scope *scope, const td_onnx_node *nodes,
                         int count) {
    sort_mark *marks = td_scratch(node, (size_t)count, sizeof *marks);
    int *order = td_scratch(node, (size_t)count, sizeof *order), placed = 0;
    td_name_map makers = {0};
    for (int at = 0; order && at < count; at++)
        for (const td_text *name = nodes[at].outputs.items;
             name < nodes[at].outputs.items + nodes[at].outputs.count; name++)
            if (name->length && !td_name_find(&makers, *name) && !td_name_find(&scope->values, *name))
                td_name_put(node, &makers, *name, &marks[at]);
    for (int first = 0; order && first < count; first++) {
        if (marks[first].state == PLACED) continue;
        marks[first] = (sort_mark){OPEN, .reader = -1};
        for (int at = first; at >= 0 && !td_has_failed(node);) {
            if (marks[at].next_input == nodes[at].inputs.count) {
                marks[order[placed++] = at].state = PLACED;
                at = marks[at].reader;
                continue;
            }
            const td_text name = nodes[at].inputs.items[marks[at].next_input++];
            sort_mark *maker = td_name_find(&makers, name);
            if (!maker || maker->state == PLACED) continue;
            if (maker->state == OPEN)
                td_refuse(node, TD_INVALID_REQUEST, "the graph has a cycle through %s", td_quote(name).text);
            *maker = (sort_mark){OPEN, .reader = at};
            at = (int)(maker - marks);
        }
    }
    return td_has_failed(node) ? NULL : order;
}
