base = declare_dependency(
  link_with: static_library('td_base', 'dtype.c', 'scalar.c', include_directories: includes),
  include_directories: includes,
  dependencies: math)
