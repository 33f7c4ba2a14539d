library_sources = files(
  'lib/blocking.c', 'lib/client.c', 'lib/config.c', 'lib/connect.c', 'lib/graph.c', 'lib/ledger.c',
  'lib/methods.c', 'lib/names.c', 'lib/packed.c', 'lib/parser.c', 'lib/reply.c', 'lib/request.c', 'lib/rope.c', 'lib/shm.c',
  'lib/tensor.c', 'lib/value.c',
  # Named one by one, so that the static library carries none of the daemon's decoders.
  '../base/dtype.c', '../base/scalar.c',
  '../protocol/address.c', '../base/error.c', '../protocol/reader.c', '../base/text.c')

# msgpack-c's packer is all in its headers, so the library links to libc alone.
msgpack_headers = msgpack.partial_dependency(compile_args: true, includes: true)
libtensord = both_libraries('tensord', library_sources,
  include_directories: includes, dependencies: [msgpack_headers, math],
  version: meson.project_version(), soversion: '0', install: true)
client_library = declare_dependency(link_with: libtensord.get_static_lib(),
  include_directories: includes, dependencies: [msgpack_headers, math])

install_headers('../include/tensord.h')
install_headers('../include/tensord/dtype.h', '../include/tensord/ops.h', '../include/tensord/status.h',
  subdir: 'tensord')
import('pkgconfig').generate(name: 'tensord', description: 'The C client of the tensord daemon',
  libraries: ['-L${libdir}', '-ltensord'], libraries_private: '-lm')

tool_support = declare_dependency(dependencies: [client_library, formats],
  link_with: static_library('td_tool_support',
    'tools/common/failure.c', 'tools/common/file.c', 'tools/common/heading.c', 'tools/common/marks.c', 'tools/common/model.c',
    'tools/common/number.c',
    'tools/common/operand.c', 'tools/common/rows.c', 'tools/common/table.c', 'tools/common/tool.c',
    dependencies: [client_library, formats]))

client_tools = { # name: {'sources': ..., 'dependencies': ...}
  'tensorctl': {
    'sources': files('tools/ctl/call.c', 'tools/ctl/commands.c', 'tools/ctl/describe.c', 'tools/ctl/digits.c',
      'tools/ctl/main.c', 'tools/ctl/output.c', 'tools/ctl/print.c', 'tools/ctl/print_json.c',
      'tools/ctl/profile.c'),
    'dependencies': [tool_support],
  },
  'tensord-bench': {
    'sources': files('tools/bench/driver.c', 'tools/bench/histogram.c', 'tools/bench/job.c', 'tools/bench/main.c',
      'tools/bench/mix.c', 'tools/bench/report.c', 'tools/bench/session.c', 'tools/bench/trial.c'),
    'dependencies': [tool_support, threads],
  },
}
