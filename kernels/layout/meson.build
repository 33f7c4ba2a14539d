kernel_sources += files('block.c', 'copy.c')
isa_sources += files('movers.c')
