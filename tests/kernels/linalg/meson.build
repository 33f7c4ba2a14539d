suites += {'linalg': {
  'sources': files('matrices.c', 'test_factorizations.c', 'test_faults.c'),
  'dependencies': [kernel_test_support]}}
