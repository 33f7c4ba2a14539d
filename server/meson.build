sanitized = get_option('b_sanitize') != 'none'
jemalloc = dependency('jemalloc', required: get_option('jemalloc').disable_auto_if(sanitized))

op_sources = files('ops/config.c', 'ops/describe.c', 'ops/op.c', 'ops/registry.c')
foreach family : ['elementwise', 'axes', 'shape', 'indexing', 'products', 'linalg', 'debug']
  subdir('ops' / family)
endforeach

# A folder may use those above it, and graph/ and later ones the ops.
server_sources = files(
  'util/hash.c', 'util/log.c', 'util/settings.c', 'util/tree.c',
  'memory/allocator.c', 'memory/arena.c', 'memory/buffer.c', 'memory/pages.c', 'memory/shm.c',
  'exec/guard.c', 'exec/job.c', 'exec/placement.c', 'exec/watchdog.c', 'exec/workers.c',
  'graph/deliver.c', 'graph/graph.c', 'graph/operand.c', 'graph/plan.c', 'graph/prepared.c', 'graph/run.c',
  'graph/schedule.c',
  'store/safetensors.c', 'store/store.c',
  'rpc/body.c', 'rpc/compute.c', 'rpc/daemon_methods.c', 'rpc/dispatch.c', 'rpc/intake.c', 'rpc/methods.c',
  'rpc/names.c', 'rpc/order.c', 'rpc/output.c', 'rpc/repeats.c', 'rpc/session.c', 'rpc/stats.c',
  'rpc/tensor_methods.c',
  'net/acceptor.c', 'net/connection.c', 'net/http.c', 'net/listener.c', 'net/lookout.c', 'net/metrics.c',
  'process/flags.c', 'process/machine.c', 'process/preload.c', 'process/server.c', 'process/supervisor.c',
)

server_main = files('main.c')
server_dependencies = [protocol, kernels, threads, jansson, jemalloc, dependency('libuv'), cc.find_library('http_parser')]
server = declare_dependency(
  link_with: static_library('td_server', server_sources, op_sources, dependencies: server_dependencies,
    c_args: jemalloc.found() ? ['-DTD_WITH_JEMALLOC'] : []),
  dependencies: server_dependencies)
