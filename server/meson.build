# A folder may use those above it.
server_sources = files(
  'util/access.c', 'util/settings.c', 'util/tree.c',
  'store/prepared.c', 'store/replay.c', 'store/signature.c', 'store/store.c', 'store/transcript.c',
  'disk/database.c', 'disk/records.c', 'disk/writer.c',
  'rpc/batch.c', 'rpc/body.c', 'rpc/callees.c', 'rpc/compute.c', 'rpc/daemon_methods.c', 'rpc/deliver.c',
  'rpc/describe.c', 'rpc/dispatch.c', 'rpc/graph_methods.c', 'rpc/intake.c', 'rpc/methods.c', 'rpc/names.c',
  'rpc/order.c', 'rpc/output.c', 'rpc/profile.c', 'rpc/repeats.c', 'rpc/saving.c', 'rpc/session.c',
  'rpc/stats.c', 'rpc/tensor_methods.c', 'rpc/updates.c',
  'files/arrivals.c', 'files/catalog.c', 'files/errand.c', 'files/graph_reader.c', 'files/models.c',
  'files/preload.c', 'files/restore.c', 'files/weights.c',
  'net/acceptor.c', 'net/connection.c', 'net/http.c', 'net/listener.c', 'net/metrics.c', 'net/spin.c',
  'process/blas.c', 'process/flags.c', 'process/machine.c', 'process/server.c', 'process/supervisor.c',
)

server_main = files('main.c')
server_dependencies = [graph_protocol, formats, onnx, dependency('libuv'), dependency('sqlite3'), dependency('zlib'),
  cc.find_library('http_parser')]
server = declare_dependency(
  link_with: static_library('td_server', server_sources, dependencies: server_dependencies),
  dependencies: server_dependencies)
