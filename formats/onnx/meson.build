onnx_sources = files(
  'attributes.c', 'emit.c', 'external.c', 'facts.c', 'graph.c', 'import.c', 'model.c', 'nodes.c', 'options.c',
  'protobuf.c', 'steps.c', 'subgraphs.c', 'tensors.c', 'values.c',
  'operators/activations.c',
  'operators/constants.c',
  'operators/convolution.c',
  'operators/elementwise.c',
  'operators/image_norms.c',
  'operators/resampling.c',
  'operators/products.c',
  'operators/recurrent.c',
  'operators/shapes.c',
  'operators/table.c',
  'operators/transformer.c',
)

# Of all the formats, only this one uses the engine.
onnx_dependencies = [engine, cc.find_library('protobuf-nanopb')]
onnx = declare_dependency(dependencies: onnx_dependencies,
  link_with: static_library('td_onnx', onnx_sources, dependencies: onnx_dependencies,
    override_options: ['optimization=1']))
