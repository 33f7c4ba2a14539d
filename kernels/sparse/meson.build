kernel_sources += files('csr.c')
baseline_templates += [[files('rows_tmpl.c'), ['int32', 'int64']]]
wide_templates += [[files('rows_tmpl.c'), blas_dtypes]]
