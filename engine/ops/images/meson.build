op_sources += files('conv.c', 'family.c', 'pooling.c', 'resize.c', 'sampling.c', 'window.c')
