# Under the prefix's lib, not libdir: systemd does not look in multiarch folders.
configure_file(input: 'tensord.service.in', output: 'tensord.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system')
install_data('tensord.conf', install_dir: 'lib/sysusers.d')
