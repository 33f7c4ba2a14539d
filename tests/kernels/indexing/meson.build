suites += {'indexing': {'sources': files('test_indices.c', 'test_windows.c'), 'dependencies': [kernel_test_support]}}
