kernel_sources += files('argsort.c', 'catalog.c', 'counting.c', 'key_sort.c', 'lines.c', 'moments.c', 'reduce.c',
  'search.c', 'sort.c', 'sweep.c', 'top_k.c')
isa_sources += files('rank.c', 'terms.c')
templates += [
  [files('keys_tmpl.c'), real_dtypes],
  [files('int_sum_tmpl.c', 'extreme_tmpl.c'), rare_int_dtypes],
  [files('complex_product_tmpl.c'), complex_dtypes],
]
wide_templates += [
  [files('quicksort_tmpl.c'), ['int32', 'int64']],
  [files('int_sum_tmpl.c'), common_int_dtypes],
  [files('float_sum_tmpl.c'), float_dtypes + complex_dtypes],
  [files('extreme_tmpl.c'), ['bool'] + common_int_dtypes + float_dtypes],
  [files('layer_norm_tmpl.c', 'softmax_tmpl.c'), float_dtypes],
]
