suites += {'fft': {'sources': files('test_fft.c'), 'dependencies': [kernel_test_support]}}
