install_man('../docs/man/tensord.8', '../docs/man/tensorctl.1', '../docs/man/tensord-bench.1')
# One file completes both tools, and bash loads it by the command's name.
install_data('completion/tensord', 'completion/tensorctl', 'completion/tensorctl',
  rename: ['tensord', 'tensorctl', 'tensord-bench'],
  install_dir: get_option('datadir') / 'bash-completion' / 'completions')
subdir('systemd')
