kernel_sources += files('integer_gemm.c', 'quantize.c')
wide_isa_sources += files('microkernels.c')
wide_templates += [[files('quantize_tmpl.c'), ['int8', 'uint8']]]
baseline_templates += [[files('quantize_tmpl.c'), ['int16', 'uint16', 'int32']]]
