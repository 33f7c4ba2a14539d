memory_sources = files('allocator.c', 'arena.c', 'budget.c', 'buffer.c', 'pages.c', 'pool.c', 'shm.c', 'slab.c')
