suites += {'layers': {'sources': files('test_attention.c', 'test_quantized.c'), 'dependencies': [kernel_test_support]}}
