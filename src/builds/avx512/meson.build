foreach name : loops
  py.extension_module(name, sources[name], name == 'evaluator' ? evaluator_object : [],
    c_args: common_flags + flags, include_directories: headers, dependencies: libm,
    limited_api: '3.11', install: true, subdir: 'armfast/_native' / instruction_set)
endforeach
