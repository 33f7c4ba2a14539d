openblas = dependency('openblas')
kernel_dependencies = [base, openblas]

signed_dtypes = ['int8', 'int16', 'int32', 'int64']
unsigned_dtypes = ['uint8', 'uint16', 'uint32', 'uint64']
half_dtypes = ['float16', 'bfloat16']
native_float_dtypes = ['float32', 'float64']
complex_dtypes = ['complex64', 'complex128']
int_dtypes = signed_dtypes + unsigned_dtypes
float_dtypes = half_dtypes + native_float_dtypes
real_dtypes = int_dtypes + float_dtypes
blas_dtypes = native_float_dtypes + complex_dtypes
numeric_dtypes = real_dtypes + complex_dtypes
all_dtypes = ['bool'] + numeric_dtypes

# Each folder adds to these lists.
kernel_sources = files('isa.c', 'runtime.c', 'view.c') # compiled once
isa_sources = [] # compiled for the baseline and for AVX2
templates = [] # [files, dtypes]: the same, for each dtype
wide_isa_sources = [] # these two are compiled for AVX-512 as well
wide_templates = []
foreach folder : ['layout', 'elementwise', 'axes', 'indexing', 'products', 'linalg']
  subdir(folder)
endforeach

# A level's flags, sources and templates.
levels = {'baseline': [[], isa_sources + wide_isa_sources, templates + wide_templates]}
if has_avx2_level
  levels += {'avx2': [['-march=x86-64-v3'], isa_sources + wide_isa_sources, templates + wide_templates]}
endif
if has_avx512_level
  levels += {'avx512': [['-march=x86-64-v4', '-mprefer-vector-width=512'], wide_isa_sources, wide_templates]}
endif

# Sanitized builds keep the project's level: -O3 would triple their compile time.
kernel_flags = ['-fno-math-errno', '-fno-trapping-math']
if get_option('b_sanitize') == 'none' and get_option('optimization') not in ['0', 'g']
  kernel_flags += '-O3'
endif

variants = []
foreach isa, level : levels
  variant_flags = kernel_flags + level[0] + [f'-DTD_ISA=@isa@']
  variants += static_library(f'td_@isa@', level[1], c_args: variant_flags, dependencies: kernel_dependencies)
  foreach dtype : all_dtypes
    sources = []
    foreach template : level[2]
      if dtype in template[1]
        sources += template[0]
      endif
    endforeach
    if sources.length() > 0
      variants += static_library(f'td_@dtype@_@isa@', sources, dependencies: kernel_dependencies,
        c_args: variant_flags + ['-DTD_IS_' + dtype.to_upper()])
    endif
  endforeach
endforeach

# Whole, because the AVX-512 variants are found through weak references, which take nothing from an archive.
kernels = declare_dependency(
  link_whole: static_library('td_kernels', kernel_sources, c_args: kernel_flags, link_whole: variants,
    dependencies: kernel_dependencies),
  dependencies: kernel_dependencies)
