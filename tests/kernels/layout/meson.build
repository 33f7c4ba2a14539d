suites += {'layout': {'sources': files('test_copy.c'), 'dependencies': [kernel_test_support]}}
