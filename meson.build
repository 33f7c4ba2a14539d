project('tensord', 'c',
  version: '0.2.0',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'buildtype=release', 'optimization=2', 'warning_level=2'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DTD_VERSION="@0@"'.format(meson.project_version()),
  '-ffp-contract=off', # a fused a*b+c would give other bits on other paths
  '-fvisibility=hidden', '-Wshadow', '-Wstrict-prototypes', '-Wno-missing-field-initializers',
  language: 'c')
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

includes = include_directories('.', 'include')
math = cc.find_library('m')
threads = dependency('threads')
msgpack = dependency('msgpack-c', 'msgpack')
jansson = dependency('jansson')

subdir('base')
subdir('formats')
subdir('kernels')
subdir('engine')
subdir('formats/onnx')
subdir('protocol')
subdir('server')
subdir('client')

# The programs are declared here so that they land directly in the build folder.
tensord = executable('tensord', server_main, dependencies: server, export_dynamic: true, install: true)
program_targets = [tensord]
foreach name, tool : client_tools
  program_targets += executable(name, tool['sources'], dependencies: tool['dependencies'], install: true)
endforeach

subdir('deploy')
subdir('tests')
subdir('bench')
