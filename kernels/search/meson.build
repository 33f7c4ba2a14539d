kernel_sources += files('hits.c', 'search.c')
wide_templates += [[files('scores_tmpl.c'), float_dtypes + ['int8']]]
