kernel_sources += files('ensemble.c')
baseline_templates += [[files('walk_tmpl.c'), native_float_dtypes]]
