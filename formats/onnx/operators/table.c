#include "formats/onnx/operators/table.h"

extern const td_operator td_onnx_elementwise[];
extern const td_operator td_onnx_activations[];
extern const td_operator td_onnx_constants[];
extern const td_operator td_onnx_shapes[];
extern const td_operator td_onnx_convolution[];
extern const td_operator td_onnx_image_norms[];
extern const td_operator td_onnx_resampling[];
extern const td_operator td_onnx_products[];
extern const td_operator td_onnx_transformer[];
extern const td_operator td_onnx_recurrent[];

static const td_onnx_family families[] = {
    {"Elementwise", TD_DEFAULT_DOMAIN, td_onnx_elementwise},
    {"Activations", TD_DEFAULT_DOMAIN, td_onnx_activations},
    {"Constants", TD_DEFAULT_DOMAIN, td_onnx_constants},
    {"Shapes", TD_DEFAULT_DOMAIN, td_onnx_shapes},
    {"Products", TD_DEFAULT_DOMAIN, td_onnx_products},
    {"Transformers", TD_DEFAULT_DOMAIN, td_onnx_transformer},
    {"Recurrent layers", TD_DEFAULT_DOMAIN, td_onnx_recurrent},
    {"Convolution and pooling", TD_DEFAULT_DOMAIN, td_onnx_convolution},
    {"Normalizing images", TD_DEFAULT_DOMAIN, td_onnx_image_norms},
    {"Resampling and boxes", TD_DEFAULT_DOMAIN, td_onnx_resampling},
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
