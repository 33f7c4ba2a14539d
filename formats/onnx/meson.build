onnx_sources = files(
  'attributes.c', 'emit.c', 'external.c', 'facts.c', 'flow.c', 'graph.c', 'import.c', 'model.c', 'nodes.c', 
  'options.c', 'protobuf.c', 'sequence.c', 'steps.c', 'subgraphs.c', 'tensors.c', 'values.c',
  'operators/activations.c',
  'operators/constants.c',
  'operators/convolution.c',
  'operators/elementwise.c',
  'operators/image_norms.c',
  'operators/resampling.c',
  'operators/products.c',
  'operators/quantized.c',
  'operators/recurrent.c',
  'operators/shapes.c',
  'operators/padding.c',
  'operators/indexing.c',
  'operators/selection.c',
  'operators/reductions.c',
  'operators/signals.c',
  'operators/random.c',
  'operators/control.c',
  'operators/sequences.c',
  'operators/features.c',
  'operators/forest.c',
  'operators/linear_models.c',
  'operators/predictions.c',
  'operators/trees.c',
  'operators/table.c',
  'operators/transformer.c',
)

# Of all the formats, only this one uses the engine.
onnx_dependencies = [engine, cc.find_library('protobuf-nanopb')]
onnx = declare_dependency(dependencies: onnx_dependencies,
  link_with: static_library('td_onnx', onnx_sources, dependencies: onnx_dependencies,
    override_options: ['optimization=1']))
executable('list_operators', 'list_operators.c', dependencies: onnx)
