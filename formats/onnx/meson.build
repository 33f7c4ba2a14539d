onnx = declare_dependency(dependencies: engine,
  link_with: static_library('td_onnx', 'load.c', dependencies: engine))
