#include "formats/onnx/table.h"

extern const td_operator td_onnx_elementwise[];
extern const td_operator td_onnx_activations[];
extern const td_operator td_onnx_constants[];
extern const td_operator td_onnx_shapes[];
extern const td_operator td_onnx_padding[];
extern const td_operator td_onnx_indexing[];
extern const td_operator td_onnx_selection[];
extern const td_operator td_onnx_reductions[];
extern const td_operator td_onnx_signals[];
extern const td_operator td_onnx_random[];
extern const td_operator td_onnx_control[];
extern const td_operator td_onnx_sequences[];
extern const td_operator td_onnx_convolution[];
extern const td_operator td_onnx_image_norms[];
extern const td_operator td_onnx_resampling[];
extern const td_operator td_onnx_products[];
extern const td_operator td_onnx_transformer[];
extern const td_operator td_onnx_recurrent[];
extern const td_operator td_onnx_quantized[];
extern const td_operator td_onnx_trees[];
extern const td_operator td_onnx_linear_models[];
extern const td_operator td_onnx_features[];

static const td_onnx_family families[] = {
    {"Elementwise", TD_DEFAULT_DOMAIN, td_onnx_elementwise},
    {"Activations", TD_DEFAULT_DOMAIN, td_onnx_activations},
    {"Constants", TD_DEFAULT_DOMAIN, td_onnx_constants},
    {"Shapes", TD_DEFAULT_DOMAIN, td_onnx_shapes},
    {"Padding", TD_DEFAULT_DOMAIN, td_onnx_padding},
    {"Indexing", TD_DEFAULT_DOMAIN, td_onnx_indexing},
    {"Selection", TD_DEFAULT_DOMAIN, td_onnx_selection},
    {"Reductions and losses", TD_DEFAULT_DOMAIN, td_onnx_reductions},
    {"Signals", TD_DEFAULT_DOMAIN, td_onnx_signals},
    {"Random numbers", TD_DEFAULT_DOMAIN, td_onnx_random},
    {"Control flow", TD_DEFAULT_DOMAIN, td_onnx_control},
    {"Sequences and optionals", TD_DEFAULT_DOMAIN, td_onnx_sequences},
    {"Products", TD_DEFAULT_DOMAIN, td_onnx_products},
    {"Transformers", TD_DEFAULT_DOMAIN, td_onnx_transformer},
    {"Recurrent layers", TD_DEFAULT_DOMAIN, td_onnx_recurrent},
    {"Quantization", TD_DEFAULT_DOMAIN, td_onnx_quantized},
    {"Convolution and pooling", TD_DEFAULT_DOMAIN, td_onnx_convolution},
    {"Normalizing images", TD_DEFAULT_DOMAIN, td_onnx_image_norms},
    {"Resampling and boxes", TD_DEFAULT_DOMAIN, td_onnx_resampling},
    {"Trees", TD_ML_DOMAIN, td_onnx_trees},
    {"Linear models and support vectors", TD_ML_DOMAIN, td_onnx_linear_models},
    {"Features and labels", TD_ML_DOMAIN, td_onnx_features},
    {0},
};

const td_onnx_family *td_onnx_families(void) { return families; }

const td_operator *td_find_operator(td_text domain, td_text name) {
    for (const td_onnx_family *family = families; family->rows; family++) {
        if (!td_text_is(domain, family->domain)) continue;
        for (const td_operator *row = family->rows; row->name; row++)
            if (td_text_is(name, row->name)) return row;
    }
    return NULL;
}

int td_newest_opset(td_text domain) { return td_text_is(domain, TD_ML_DOMAIN) ? 5 : 26; }
