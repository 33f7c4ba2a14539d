suites += {'images': {'sources': files('test_windows.c'), 'dependencies': [kernel_test_support]}}
