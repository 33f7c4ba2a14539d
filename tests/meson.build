fuzz_targets = {} # name: {'sources': ..., 'dependencies': ...}; its seeds are in fuzz/seeds/NAME
suites = {} # name: the same; each becomes the criterion program test_NAME

# Give the suites of one program the same timeout: criterion loses, and leaks, a longer one that is pending.
criterion = dependency('criterion', required: get_option('tests'))
kernel_test_support = declare_dependency(dependencies: [kernels, threads],
  link_with: static_library('td_kernel_test_support', 'support/runtime.c', dependencies: [kernels, threads],
    build_by_default: false))

foreach folder : ['layout', 'elementwise', 'axes', 'indexing', 'products', 'layers', 'linalg', 'random', 'fft', 'sparse', 'search', 'images']
  subdir('kernels' / folder)
endforeach
subdir('engine/graph')
subdir('engine/memory')
subdir('engine/workers')
subdir('protocol')
subdir('server')
subdir('client')
subdir('fuzz')

if criterion.found()
  foreach name, suite : suites
    test(name, executable(f'test_@name@', suite['sources'], dependencies: [suite['dependencies'], criterion],
        export_dynamic: true),
      args: ['--tap'], protocol: 'tap', timeout: 900, depends: program_targets,
      env: {'TENSORD_BUILD': meson.project_build_root(), 'OPENBLAS_NUM_THREADS': '1',
        'ASAN_OPTIONS': 'abort_on_error=1', 'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'})
  endforeach
endif

if get_option('fuzz')
  foreach name, target : fuzz_targets
    executable(f'fuzz_@name@', target['sources'], dependencies: target['dependencies'],
      link_args: '-fsanitize=fuzzer', export_dynamic: true)
  endforeach
endif
