op_sources += files('family.c', 'reductions.c', 'sorting.c', 'sweeps.c')
