kernel_sources += files('block.c', 'concatenate.c', 'copy.c', 'iota.c', 'pad.c', 'slab.c', 'triangle.c')
isa_sources += files('movers.c')
templates += [[files('ramp_tmpl.c'), all_dtypes]]
