op_sources += files('assemble.c', 'create.c', 'diagonal.c', 'family.c', 'rearrange.c', 'reshape.c', 'slice.c',
  'view_map.c')
