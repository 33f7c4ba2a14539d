protocol = declare_dependency(
  link_with: static_library('td_protocol', 'address.c', 'fields.c', 'reader.c', 'scanner.c', 'tensor.c',
    'writer.c', dependencies: [base, msgpack]),
  dependencies: [base, msgpack])

# Messages to graphs. The client library uses none of this.
graph_protocol = declare_dependency(
  link_with: static_library('td_graph_protocol', 'call.c', 'graph.c', 'message.c', 'operand.c', 'scope.c', 'settings.c',
    dependencies: [protocol, engine]),
  dependencies: [protocol, engine])
