kernel_sources += files('block.c', 'concatenate.c', 'copy.c', 'iota.c', 'pad.c', 'slab.c', 'triangle.c')
isa_sources += files('movers.c')
baseline_templates += [[files('ramp_tmpl.c'), ['bool', 'int8', 'int16'] + unsigned_dtypes + complex_dtypes]]
templates += [[files('ramp_tmpl.c'), ['int32', 'int64'] + float_dtypes]]
