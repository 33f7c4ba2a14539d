kernel_sources += files('conv.c', 'filters.c', 'image.c', 'resize.c', 'sampling.c', 'sliding.c', 'suppression.c')

# Images in float64 are rare, and spend their time in the product's macrokernel.
image_templates = files('blend_tmpl.c', 'patches_tmpl.c', 'sliding_tmpl.c')
baseline_templates += [[image_templates, ['float64']]]
wide_templates += [[image_templates + files('winograd_tmpl.c'), ['float32']]]
