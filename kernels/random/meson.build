kernel_sources += files('random.c')
wide_isa_sources += files('philox.c')
wide_templates += [[files('variates_tmpl.c'), native_float_dtypes]]
