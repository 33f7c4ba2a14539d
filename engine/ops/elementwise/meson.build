op_sources += files('binary.c', 'family.c', 'promotion.c', 'quantize.c', 'ternary.c', 'unary.c')
