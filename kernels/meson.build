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

# Each folder adds to these three lists.
kernel_sources = files('isa.c', 'runtime.c', 'view.c') # compiled once
isa_sources = [] # compiled once per ISA level
templates = [] # [files, dtypes]: compiled once per ISA level and dtype
foreach folder : ['layout', 'elementwise', 'axes', 'indexing', 'products', 'linalg']
  subdir(folder)
endforeach

isa_flags = {'baseline': []}
if has_avx2_level
  isa_flags += {'avx2': ['-march=x86-64-v3']}
endif

# Sanitized builds keep the project's level: -O3 would triple their compile time.
kernel_flags = ['-fno-math-errno', '-fno-trapping-math']
if get_option('b_sanitize') == 'none' and get_option('optimization') not in ['0', 'g']
  kernel_flags += '-O3'
endif

variants = []
foreach isa, flags : isa_flags
  variant_flags = kernel_flags + flags + [f'-DTD_ISA=@isa@']
  if isa_sources.length() > 0
    variants += static_library(f'td_@isa@', isa_sources, c_args: variant_flags, dependencies: kernel_dependencies)
  endif
  foreach dtype : all_dtypes
    sources = []
    foreach template : templates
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

kernels = declare_dependency(
  link_with: static_library('td_kernels', kernel_sources, c_args: kernel_flags, link_whole: variants,
    dependencies: kernel_dependencies),
  dependencies: kernel_dependencies)
