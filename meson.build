project('armfast', 'c', meson_version: '>=1.4', default_options: ['buildtype=release', 'c_std=c11'])

py = import('python').find_installation(pure: false)

install_subdir('armfast', install_dir: py.get_install_dir(), install_tag: 'python-runtime',
  exclude_directories: ['__pycache__'])
subdir('src')
