suites += {'search': {'sources': files('test_search.c'), 'dependencies': [kernel_test_support]}}
