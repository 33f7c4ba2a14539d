op_sources += files('anneal.c', 'dot_general.c', 'einsum.c', 'equation.c', 'family.c', 'greedy.c', 'matmul.c', 'order.c',
  'order_cache.c', 'products.c', 'schedule.c', 'tree.c')
op_sources += files('attention.c', 'finishing.c', 'linear.c', 'lstm.c', 'quantized_matmul.c')
