kernel_sources += files('attention.c')
wide_templates += [[files('online_softmax_tmpl.c'), native_float_dtypes]]
