kernel_sources += files('distinct.c', 'mask.c', 'repeat.c', 'take.c')
