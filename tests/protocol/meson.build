suites += {'protocol': {'sources': files('test_scanner.c', 'test_values.c'), 'dependencies': protocol}}
