kernel_dependencies += [dependency('lapacke'), cc.find_library('dl', required: false)]
kernel_sources += files('batch.c', 'panels.c', 'sizes.c', 'tuning.c', 'xerbla.c')
templates += [[files('small_tmpl.c', 'triangular_tmpl.c', 'orthogonal_tmpl.c'), blas_dtypes]]
