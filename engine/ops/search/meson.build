op_sources += files('family.c')
