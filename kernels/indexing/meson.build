kernel_sources += files('accumulate.c', 'gather.c', 'indices.c', 'patch.c', 'repeats.c', 'scatter.c',
  'windows.c')
isa_sources += files('gather_loops.c')
baseline_templates += [
  [files('indices_tmpl.c'), ['int8', 'int16'] + unsigned_dtypes + half_dtypes],
  [files('scatter_tmpl.c'), rare_int_dtypes],
]
templates += [
  [files('indices_tmpl.c'), ['int32', 'int64'] + native_float_dtypes],
  [files('scatter_tmpl.c'), ['bool'] + common_int_dtypes + float_dtypes + complex_dtypes],
]
