kernel_sources += files('lstm.c')
