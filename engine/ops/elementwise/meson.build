op_sources += files('binary.c', 'family.c', 'promotion.c', 'ternary.c', 'unary.c')
