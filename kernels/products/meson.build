kernel_sources += files('batched.c', 'blas.c', 'catalog.c', 'contract.c', 'costs.c', 'dots.c', 'finish.c', 'gemm.c',
  'gemm_plan.c', 'gemv.c', 'groups.c', 'packed.c', 'problem.c', 'relayout.c', 'scale.c', 'skinny.c', 'split_k.c')

# Signed integers share the code of the unsigned ones; bytes and halves share the arithmetic of a wider dtype.
# Dtypes that share arithmetic need vectors of one width. Narrow products run at AVX2 on a processor with
# AVX-512 too, and a file that is in both lists is optimized for both.
accumulators = ['bool', 'uint16', 'uint32', 'uint64'] + blas_dtypes
templates += [
  [files('arithmetic_tmpl.c'), accumulators],
  [files('pack_tmpl.c'), accumulators + ['uint8'] + half_dtypes],
  [files('scale_tmpl.c'), float_dtypes + complex_dtypes],
]
baseline_templates += [[files('finish_tmpl.c'), ['float64']]]
wide_templates += [
  [files('finish_tmpl.c'), ['float32']],
  [files('arithmetic_tmpl.c'), blas_dtypes],
  [files('pack_tmpl.c'), blas_dtypes + half_dtypes],
]
