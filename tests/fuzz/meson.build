fuzz_targets += {
  'scanner': {'sources': files('scanner.c'), 'dependencies': protocol},
  'request': {'sources': files('request.c', 'daemon.c'), 'dependencies': server},
  'http': {'sources': files('http.c', 'daemon.c'), 'dependencies': server},
  'safetensors': {'sources': files('safetensors.c'), 'dependencies': formats},
  'onnx': {'sources': files('onnx.c'), 'dependencies': onnx},
}
