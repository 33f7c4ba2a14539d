kernel_dependencies += dependency('lapacke')
kernel_sources += files('batch.c', 'matching.c', 'panels.c', 'sizes.c', 'xerbla.c')
baseline_templates += [
  [files('careful_tmpl.c'), blas_dtypes],
  [files('least_squares_tmpl.c'), ['float64', 'complex128']],
]
templates += [[files('small_tmpl.c', 'triangular_tmpl.c', 'orthogonal_tmpl.c'), blas_dtypes]]
