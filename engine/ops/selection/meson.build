op_sources += files('counts.c', 'family.c', 'masks.c', 'unique.c')
