kernel_sources += files('fft.c', 'plan.c', 'roots.c', 'serial.c', 'tables.c')
wide_templates += [[files('rows_tmpl.c', 'smooth_tmpl.c'), complex_dtypes]]
