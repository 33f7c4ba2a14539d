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
  'http/door.c', 'http/frame.c', 'http/head.c', 'http/inference.c', 'http/json_reader.c', 'http/json_writer.c',
  'http/response.c', 'http/routes.c',
  'net/acceptor.c', 'net/connection.c', 'net/listener.c', 'net/metrics.c', 'net/probes.c', 'net/spin.c',
  'process/blas.c', 'process/flags.c', 'process/machine.c', 'process/server.c', 'process/supervisor.c',
)

# Debian 12 ships llhttp as C sources, in node-llhttp; later systems have a library.
llhttp = dependency('libllhttp', required: false)
if not llhttp.found()
  llhttp_headers = include_directories('/usr/share/include/llhttp', is_system: true)
  llhttp = declare_dependency(include_directories: llhttp_headers, link_with: static_library('llhttp',
    '/usr/share/llhttp/api.c', '/usr/share/llhttp/http.c', '/usr/share/llhttp/llhttp.c',
    include_directories: llhttp_headers, c_args: '-w'))
endif

server_main = files('main.c')
server_dependencies = [graph_protocol, formats, onnx, dependency('libuv'), dependency('sqlite3'), dependency('zlib'),
  llhttp]
server = declare_dependency(
  link_with: static_library('td_server', server_sources, dependencies: server_dependencies),
  dependencies: server_dependencies)
