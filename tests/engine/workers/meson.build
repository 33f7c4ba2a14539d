suites += {'workers': {'sources': files('test_queue.c', 'test_teams.c'), 'dependencies': engine}}
