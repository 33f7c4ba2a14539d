suites += {'engine': {
  'sources': files('modules.c', 'test_cache.c', 'test_channels.c', 'test_passes.c', 'test_patterns.c',
    'test_plans.c'),
  'dependencies': engine,
}}
