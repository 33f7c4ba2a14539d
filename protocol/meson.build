protocol = declare_dependency(
  link_with: static_library('td_protocol', 'address.c', 'error.c', 'reader.c', 'text.c', dependencies: [base, msgpack]),
  dependencies: [base, msgpack])
