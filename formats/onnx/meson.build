onnx_sources = files(
  'attributes.c', 'emit.c', 'external.c', 'facts.c', 'flow.c', 'graph.c', 'import.c', 'model.c', 'nodes.c',
  'options.c', 'protobuf.c', 'sequence.c', 'steps.c', 'subgraphs.c', 'tensors.c', 'values.c',
  'operators/activations.c', 'operators/constants.c', 'operators/control.c', 'operators/convolution.c',
  'operators/elementwise.c', 'operators/features.c', 'operators/forest.c', 'operators/image_norms.c',
  'operators/indexing.c', 'operators/linear_models.c', 'operators/padding.c', 'operators/predictions.c',
  'operators/products.c', 'operators/quantized.c', 'operators/random.c', 'operators/recurrent.c',
  'operators/reductions.c', 'operators/resampling.c', 'operators/selection.c', 'operators/sequences.c',
  'operators/shapes.c', 'operators/signals.c', 'operators/table.c', 'operators/transformer.c',
  'operators/trees.c',
)

# Of all the formats, only this one uses the engine.
# Its code runs once for each model, and -O2 would only slow the build.
onnx_dependencies = [engine, cc.find_library('protobuf-nanopb')]
onnx = declare_dependency(dependencies: onnx_dependencies,
  link_with: static_library('td_onnx', onnx_sources, dependencies: onnx_dependencies,
    override_options: get_option('optimization') == '2' ? ['optimization=1'] : []))
executable('list_operators', 'list_operators.c', dependencies: onnx)
