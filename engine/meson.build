sanitized = get_option('b_sanitize') != 'none'
jemalloc = dependency('jemalloc', required: get_option('jemalloc').disable_auto_if(sanitized))

op_sources = files('ops/op.c', 'ops/registry.c')
foreach family : ['elementwise', 'axes', 'shape', 'indexing', 'products', 'linalg', 'random', 'fft', 'sparse',
    'images', 'selection', 'search', 'trees', 'debug']
  subdir('ops' / family)
endforeach
subdir('memory')
subdir('workers')

# A folder may use those above it.
graph_sources = files(
  'cache.c', 'literal.c', 'tensor.c',
  'graph/builder.c', 'graph/module.c', 'graph/rows.c', 'graph/stages.c',
  'plan/planner.c', 'plan/schedule.c', 'plan/settings.c', 'plan/step.c', 'plan/workspace.c',
  'run/call.c', 'run/control.c', 'run/execution.c', 'run/loan.c', 'run/lookup.c', 'run/preview.c', 'run/profile.c', 'run/registers.c',
  'run/rules.c', 'run/steps.c',
  'passes/capture.c', 'passes/dead.c', 'passes/fold.c', 'passes/fuse.c', 'passes/pack.c', 'passes/passes.c',
  'passes/rewrite.c', 'passes/unpacked.c',
  'passes/outline.c', 'passes/match.c', 'passes/channels.c',
  'passes/activations.c', 'passes/attention.c', 'passes/finishes.c', 'passes/norms.c', 'passes/quantized.c',
)

engine_dependencies = [kernels, threads, jemalloc]
engine = declare_dependency(
  link_with: static_library('td_engine', memory_sources, worker_sources, op_sources, graph_sources,
    dependencies: engine_dependencies, c_args: jemalloc.found() ? ['-DTD_WITH_JEMALLOC'] : []),
  dependencies: engine_dependencies)
