accuracy = declare_dependency(dependencies: kernels,
  link_with: static_library('td_accuracy', 'accuracy.c', c_args: kernel_flags, dependencies: kernels,
    build_by_default: false))
executable('accuracy_sweep', 'sweep.c', dependencies: accuracy, build_by_default: false)

suites += {'elementwise': {
  'sources': files('tensors.c', 'test_accuracy.c', 'test_complex.c', 'test_loops.c', 'test_map.c',
    'test_power.c'),
  'dependencies': [kernel_test_support, accuracy]}}
