suites += {'products': {'sources': files('contract_test.c', 'trial.c'), 'dependencies': [kernel_test_support]}}
