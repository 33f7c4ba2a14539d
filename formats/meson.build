formats_dependencies = [base, jansson]
formats = declare_dependency(dependencies: formats_dependencies,
  link_with: static_library('td_formats',
    'float8.c',
    'npy.c',
    'safetensors.c',
    dependencies: formats_dependencies))
