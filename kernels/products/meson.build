kernel_sources += files('blas.c', 'blocked.c', 'contract.c', 'groups.c', 'packed.c', 'problem.c', 'restage.c', 'scale.c',
  'streamed.c')

# Signed integers share the code of the unsigned ones; bytes and halves share the arithmetic of a wider dtype.
accumulator_dtypes = ['bool', 'uint16', 'uint32', 'uint64'] + blas_dtypes
templates += [
  [files('arithmetic_tmpl.c'), accumulator_dtypes],
  [files('storage_tmpl.c'), accumulator_dtypes + ['uint8'] + half_dtypes],
  [files('scale_tmpl.c'), float_dtypes + complex_dtypes],
]
