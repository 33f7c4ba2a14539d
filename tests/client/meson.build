client_test_support = declare_dependency(dependencies: [tool_support, msgpack], sources: files('peer.c'))

failing_allocator = []
foreach name : ['malloc', 'calloc', 'reallocarray', 'strdup', 'posix_memalign']
  failing_allocator += f'-Wl,--wrap=@name@'
endforeach

suites += {
  'client_wire': {
    'sources': files('test_rope.c', 'test_wire.c'),
    'dependencies': [client_test_support],
  },
  'client_memory': {
    'sources': files('test_memory.c'),
    'dependencies': [client_test_support, declare_dependency(link_args: failing_allocator)],
  },
  'client_daemon': {
    'sources': files('daemon.c', 'test_library.c', 'test_typed_ops.c'),
    'dependencies': [tool_support],
  },
  'bench_histogram': {
    'sources': files('test_histogram.c', '../../client/tools/bench/histogram.c'),
    'dependencies': [base],
  },
}

fuzz_targets += {
  'operand': {'sources': files('../fuzz/fuzz_operand.c'), 'dependencies': [tool_support]},
  'reply': {
    'sources': files('../fuzz/fuzz_reply.c', '../../client/tools/ctl/describe.c', '../../client/tools/ctl/digits.c',
      '../../client/tools/ctl/print.c', '../../client/tools/ctl/print_json.c',
      '../../client/tools/ctl/profile.c'),
    'dependencies': [tool_support],
  },
}
