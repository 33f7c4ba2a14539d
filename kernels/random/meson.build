kernel_sources += files('random.c')
isa_sources += files('philox.c')
templates += [[files('variates_tmpl.c'), native_float_dtypes]]
