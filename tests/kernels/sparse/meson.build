suites += {'sparse': {'sources': files('test_csr.c'), 'dependencies': [kernel_test_support]}}
