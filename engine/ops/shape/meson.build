op_sources += files('assemble.c', 'create.c', 'diagonal.c', 'family.c', 'rearrange.c', 'reshape.c', 'roll.c',
  'slice.c', 'vectors.c', 'view_map.c')
