suites += {'axes': {
  'sources': files('samples.c', 'test_moments.c', 'test_reduce.c', 'test_sort.c', 'test_sweep.c'),
  'dependencies': [kernel_test_support],
}}
