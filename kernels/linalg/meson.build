kernel_dependencies += dependency('lapacke')
kernel_sources += files('batch.c', 'panels.c', 'sizes.c', 'xerbla.c')
templates += [[files('small_tmpl.c', 'triangular_tmpl.c', 'orthogonal_tmpl.c'), blas_dtypes]]
