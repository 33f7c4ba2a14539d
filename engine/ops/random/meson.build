op_sources += files('random.c')
