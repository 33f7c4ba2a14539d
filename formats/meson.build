formats_dependencies = [base, jansson, dependency('libzip'),
  msgpack.partial_dependency(compile_args: true, includes: true)]
formats = declare_dependency(dependencies: formats_dependencies,
  link_with: static_library('td_formats',
    'float8.c', 'json.c', 'matrix_market.c', 'npy.c', 'npz.c', 'safetensors.c',
    dependencies: formats_dependencies))
