sanitized = get_option('b_sanitize') != 'none'
jemalloc = dependency('jemalloc', required: get_option('jemalloc').disable_auto_if(sanitized))

op_sources = files('ops/op.c', 'ops/registry.c')
foreach family : ['elementwise', 'axes', 'shape', 'indexing', 'products', 'linalg', 'random', 'fft', 'sparse',
    'debug']
  subdir('ops' / family)
endforeach
subdir('memory')
subdir('workers')

engine_dependencies = [kernels, threads, jemalloc]
engine = declare_dependency(
  link_with: static_library('td_engine', memory_sources, worker_sources, op_sources,
    dependencies: engine_dependencies, c_args: jemalloc.found() ? ['-DTD_WITH_JEMALLOC'] : []),
  dependencies: engine_dependencies)
