op_sources += files('dot_general.c', 'family.c', 'matmul.c', 'products.c')
