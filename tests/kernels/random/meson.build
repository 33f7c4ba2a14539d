suites += {'random': {'sources': files('test_random.c'), 'dependencies': [kernel_test_support]}}
