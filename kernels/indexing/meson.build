kernel_sources += files('accumulate.c', 'gather.c', 'indices.c', 'patch.c', 'scatter.c', 'windows.c')
isa_sources += files('gather_loops.c')
templates += [[files('indices_tmpl.c'), real_dtypes], [files('scatter_tmpl.c'), all_dtypes]]
