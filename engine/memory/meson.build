memory_sources = files('allocator.c', 'arena.c', 'buffer.c', 'pages.c', 'shm.c')
