kernel_sources += files('byte_patches.c', 'filters.c', 'image.c', 'methods.c', 'patches.c', 'pooling.c', 'resize.c',
  'sampling.c', 'suppression.c')

# Images in float64 are rare, except as the exact form of integer convolutions. Blending and pooling wait for memory.
baseline_templates += [[files('blend_tmpl.c', 'pooling_tmpl.c'), ['float64']]]
templates += [
  [files('blend_tmpl.c', 'pooling_tmpl.c'), ['float32']],
  [files('depthwise_tmpl.c', 'patches_tmpl.c'), ['float64']],
]
wide_templates += [[files('depthwise_tmpl.c', 'patches_tmpl.c', 'winograd_tmpl.c'), ['float32']]]
