sanitized = get_option('b_sanitize') != 'none'
jemalloc = dependency('jemalloc', required: get_option('jemalloc').disable_auto_if(sanitized))

op_sources = files('ops/op.c')
foreach family : ['elementwise', 'axes', 'shape', 'indexing', 'products', 'linalg', 'debug']
  subdir('ops' / family)
endforeach

server_main = files('main.c')
server_dependencies = [protocol, kernels, threads]
server = declare_dependency(
  link_with: static_library('td_server', op_sources, dependencies: server_dependencies),
  dependencies: server_dependencies)
