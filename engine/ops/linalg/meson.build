op_sources += files('family.c', 'rows.c', 'steps.c')
