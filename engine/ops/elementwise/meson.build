op_sources += files('binary.c', 'family.c', 'ternary.c', 'unary.c')
