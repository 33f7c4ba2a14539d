suites += {'layout': {'sources': files('test_assemble.c', 'test_copy.c'), 'dependencies': [kernel_test_support]}}
