# glibc's vector math library, which library_math.h uses on x86-64.
kernel_dependencies += [math, cc.find_library('mvec', required: false)]

kernel_sources += files('bands.c', 'functions.c', 'map.c', 'plan.c')
wide_isa_sources += files('blocks.c', 'gather.c', 'short.c')
templates += [
  [files('convert_tmpl.c', 'integer_tmpl.c'), rare_int_dtypes],
  [files('half_tmpl.c'), half_dtypes],
  [files('rare_tmpl.c'), native_float_dtypes],
  [files('complex_tmpl.c', 'complex_math_tmpl.c'), complex_dtypes],
]
wide_templates += [
  [files('convert_tmpl.c'), ['bool'] + common_int_dtypes + float_dtypes + complex_dtypes],
  [files('integer_tmpl.c'), ['bool'] + common_int_dtypes],
  [files('float_tmpl.c', 'math_tmpl.c'), native_float_dtypes],
]
