formats_dependencies = [base, jansson, dependency('libzip'),
  msgpack.partial_dependency(compile_args: true, includes: true)]
formats = declare_dependency(dependencies: formats_dependencies,
  link_with: static_library('td_formats',
    'float8.c', 'graph_file.c', 'json.c', 'matrix_market.c', 'npy.c', 'npz.c', 'safetensors.c', 'text.c',
    dependencies: formats_dependencies))
