suites += {'memory': {'sources': files('test_budget.c'), 'dependencies': engine}}
