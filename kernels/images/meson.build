kernel_sources += files('conv.c', 'filters.c', 'image.c', 'patches.c', 'pooling.c', 'resize.c', 'sampling.c',
  'suppression.c')

# Images in float64 are rare, except as the exact form of integer convolutions.
baseline_templates += [[files('blend_tmpl.c', 'pooling_tmpl.c'), ['float64']]]
wide_templates += [
  [files('depthwise_tmpl.c', 'patches_tmpl.c'), native_float_dtypes],
  [files('blend_tmpl.c', 'pooling_tmpl.c', 'winograd_tmpl.c'), ['float32']],
]
