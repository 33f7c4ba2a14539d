formats_dependencies = [base]
formats = declare_dependency(dependencies: formats_dependencies,
  link_with: static_library('td_formats',
    'npy.c',
    dependencies: formats_dependencies))
