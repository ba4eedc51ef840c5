cc = meson.get_compiler('c')
cython = [py, '-m', 'cython', '-3']
libm = cc.find_library('m', required: false)
headers = include_directories('.', 'embed')

loops = [
  'aligned', 'attributes', 'blas', 'bsplines', 'density', 'evaluator', 'givens', 'kernel_boxes', 'kernel_exact',
  'kernel_few', 'kernel_grid', 'kernel_line', 'kernel_space', 'kernel_splits', 'least_squares', 'masks', 'matern',
  'network', 'positive', 'pursuit', 'pursuit_splines', 'ranks', 'scan', 'series_qr', 'shuffle', 'simplex',
  'simplex_start', 'smoothing', 'softmax', 'stepwise',
]

# Users copy one C file into their projects, so the evaluator's parts are joined in this order.
evaluator_parts = []
foreach part : ['reader', 'curve', 'axis', 'series', 'ridge', 'smoother', 'matern', 'model']
  evaluator_parts += 'evaluator' / part + '.c'
endforeach
include_dir = py.get_install_dir() / 'armfast' / 'include'
evaluator = custom_target(input: evaluator_parts, output: 'armfast.c',
  command: [py, files('evaluator/join.py'), '@OUTPUT@', '@INPUT@'],
  install: true, install_dir: include_dir, install_tag: 'python-runtime')
foreach name : ['armfast.h', 'armfast.pxd', 'armfast.f90']
  import('fs').copyfile('embed' / name, install: true, install_dir: include_dir, install_tag: 'python-runtime')
endforeach
evaluator_object = custom_target(input: evaluator, output: 'evaluator_source.h',
  command: [py, files('evaluator/join.py'), '@OUTPUT@', '@INPUT@'])

# One copy of Cython's memoryview code serves every module.
runtime = custom_target(output: '_cyutility.c', command: cython + ['--generate-shared', '@OUTPUT@'])
checks = get_option('bounds_checks') ? 'True' : 'False'
translate = cython + [
  '--shared', 'armfast._native._cyutility', '-I', meson.current_source_dir(), '--depfile',
  '-X', f'boundscheck=@checks@,initializedcheck=@checks@,wraparound=False,cdivision=True,auto_pickle=False',
  '@INPUT@', '-o', '@OUTPUT@',
]
# Cython also enters a module in `sys.modules` under this name. A bare one would hide the user's own `network`.
sources = {}
foreach name : loops + ['cpu']
  sources += {name: custom_target(input: name + '.pyx', output: name + '.c', depfile: name + '.c.dep',
    command: translate + ['--module-name', 'armfast._native.' + name])}
endforeach

foreach name, source : {'_cyutility': runtime, 'cpu': sources['cpu']}
  py.extension_module(name, source, limited_api: '3.11', install: true, subdir: 'armfast/_native')
endforeach

# Never -ffast-math or -march=native: results must not depend on the machine that built the wheel.
common_flags = cc.get_supported_arguments('-fno-trapping-math', '-fno-math-errno', '-ffp-contract=fast')
vector_flags = {
  'baseline': [],
  'avx2': ['-mavx2', '-mfma'],
  'avx512': ['-march=x86-64-v4', '-mprefer-vector-width=512'],
}
is_x86_gnu = host_machine.cpu_family() == 'x86_64' and cc.get_argument_syntax() == 'gcc'
foreach instruction_set : get_option('instruction_sets')
  flags = vector_flags[instruction_set]
  if flags == [] or (is_x86_gnu and cc.has_multi_arguments(flags))
    # Meson wants a folder per build of a module, as they share a file name.
    subdir('builds' / instruction_set)
  endif
endforeach
