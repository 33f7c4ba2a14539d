kernel_sources += files('csr.c')
baseline_templates += [[files('rows_tmpl.c'), int_dtypes]]
wide_templates += [[files('rows_tmpl.c'), blas_dtypes]]
