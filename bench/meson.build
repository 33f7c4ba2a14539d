# Yardsticks that bench/run builds when it needs them.
executable('echo', 'echo.c', dependencies: dependency('libuv'), build_by_default: false)
executable('exchange', 'exchange.c', build_by_default: false)
executable('limits', 'limits.c', dependencies: threads, build_by_default: false,
  c_args: ['-O3', '-ffp-contract=fast'] + (meson.is_cross_build() ? [] : cc.get_supported_arguments('-march=native')))
executable('order', 'order.c', dependencies: server, build_by_default: false)
