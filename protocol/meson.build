protocol = declare_dependency(
  link_with: static_library('td_protocol', 'address.c', 'fields.c', 'reader.c', 'scanner.c', 'tensor.c',
    'writer.c', dependencies: [base, msgpack]),
  dependencies: [base, msgpack])
