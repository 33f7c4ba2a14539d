base = declare_dependency(
  link_with: static_library('td_base', 'dtype.c', 'error.c', 'hash.c', 'log.c', 'scalar.c', 'text.c',
    include_directories: includes),
  include_directories: includes,
  dependencies: [math, threads])
