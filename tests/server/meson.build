suites += {'server': {
  'sources': files('../support/daemon.c', 'test_access.c', 'test_faults.c', 'test_graphs.c', 'test_limits.c',
    'test_parts.c', 'test_resident.c', 'test_shared_memory.c'),
  'dependencies': server,
}}
