kernel_sources += files('blas.c', 'blocked.c', 'contract.c', 'groups.c', 'matvec.c', 'packed.c', 'problem.c',
  'restage.c', 'scale.c', 'streamed.c', 'thin.c', 'widened.c')

# Signed integers share the code of the unsigned ones; bytes and halves share the arithmetic of a wider dtype.
# Dtypes that share arithmetic need vectors of one width.
integer_accumulators = ['bool', 'uint16', 'uint32', 'uint64']
templates += [
  [files('arithmetic_tmpl.c'), integer_accumulators],
  [files('storage_tmpl.c'), integer_accumulators + ['uint8']],
  [files('arithmetic_tmpl.c'), blas_dtypes], # narrow products run these with AVX-512 too
  [files('storage_tmpl.c'), blas_dtypes + half_dtypes],
  [files('scale_tmpl.c'), float_dtypes + complex_dtypes],
]
wide_templates += [
  [files('arithmetic_tmpl.c'), blas_dtypes],
  [files('storage_tmpl.c'), blas_dtypes + half_dtypes],
]
