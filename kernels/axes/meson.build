kernel_sources += files('argsort.c', 'catalog.c', 'counting.c', 'key_sort.c', 'lines.c', 'reduce.c', 'sort.c',
  'sweep.c', 'top_k.c')
isa_sources += files('rank.c')
templates += [[files('keys_tmpl.c'), real_dtypes]]
wide_templates += [
  [files('quicksort_tmpl.c'), ['int32', 'int64']],
  [files('int_sum_tmpl.c'), int_dtypes],
  [files('float_sum_tmpl.c'), float_dtypes + complex_dtypes],
  [files('complex_product_tmpl.c'), complex_dtypes],
  [files('extreme_tmpl.c'), ['bool'] + real_dtypes],
  [files('layer_norm_tmpl.c', 'softmax_tmpl.c'), float_dtypes],
]
