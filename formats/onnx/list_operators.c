/* Prints the table for scripts/generate-models-doc: family, domain, newest opset, operator and note. */
#include <stdio.h>

#include "formats/onnx/table.h"

int main(void) {
    for (const td_onnx_family *family = td_onnx_families(); family->rows; family++)
        for (const td_operator *row = family->rows; row->name; row++)
            printf("%s\t%s\t%d\t%s\t%s\n", family->title, family->domain,
                   td_newest_opset(td_text_of(family->domain)), row->name, row->note ?: "");
    return 0;
}
