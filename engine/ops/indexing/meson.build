op_sources += files('along_axis.c', 'common.c', 'dynamic.c', 'family.c', 'windows.c')
