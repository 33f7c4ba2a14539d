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

# Seldom computed with, so built at fewer levels.
rare_int_dtypes = ['uint16', 'uint32', 'uint64']
common_int_dtypes = signed_dtypes + ['uint8']

# Each folder adds to these lists. A template's entry is [files, dtypes].
kernel_sources = files('cpu.c', 'isa.c', 'runtime.c', 'view.c') # compiled once
baseline_templates = [] # one level only: once for each dtype, and run on every processor
isa_sources = [] # these two are compiled for the baseline and for AVX2
templates = []
wide_isa_sources = [] # and these for AVX-512 as well
wide_templates = []
foreach folder : ['layout', 'elementwise', 'axes', 'indexing', 'products', 'attention', 'quantized', 'recurrent', 'linalg', 'random', 'fft', 'sparse', 'selection',
    'images', 'search', 'trees']
  subdir(folder)
endforeach

# The levels that are built: those that this processor has, or all of them for a package.
all_levels = get_option('all_levels') or meson.is_cross_build()
levels = {'baseline': []}
if host_machine.cpu_family() == 'x86_64' and get_option('avx2')
  if all_levels or cc.get_define('__AVX2__', args: '-march=native') != ''
    levels += {'avx2': ['-march=x86-64-v3']}
  endif
  if get_option('avx512') and (all_levels or cc.get_define('__AVX512BW__', args: '-march=native') != '')
    levels += {'avx512': ['-march=x86-64-v4', '-mprefer-vector-width=512']}
  endif
endif
foreach isa, isa_flags : levels
  top_level = isa
endforeach

# Only the variant that runs on this processor is worth the optimizer's time. The lower ones are there for
# --isa, for the tests and for an older processor. Sanitized builds keep the project's optimization level.
kernel_flags = ['-fno-math-errno', '-fno-trapping-math']
efforts = {'tuned': ['-O3'], 'quick': ['-Og', '-DTD_QUICK_BUILD']}
if get_option('b_sanitize') != 'none' or get_option('optimization') in ['0', 'g']
  efforts = {'tuned': ['-DTD_QUICK_BUILD'], 'quick': ['-DTD_QUICK_BUILD']}
endif

# The files that stop at each level; 'any' stands for those that are not templates.
stopping_at = {
  'baseline': baseline_templates,
  'avx2': templates + [[isa_sources, ['any']]],
  'avx512': wide_templates + [[wide_isa_sources, ['any']]],
}
variants = []
foreach isa, isa_flags : levels
  foreach dtype : ['any'] + all_dtypes
    sources = {'tuned': [], 'quick': []}
    foreach last, entries : stopping_at
      is_built = isa == 'baseline' or isa == last or last == 'avx512'
      effort = all_levels or isa in [last, top_level] ? 'tuned' : 'quick'
      foreach entry : is_built ? entries : []
        foreach file : dtype in entry[1] ? entry[0] : []
          if file not in sources['tuned']
            sources += {effort: sources[effort] + [file]}
          endif
        endforeach
      endforeach
    endforeach
    foreach effort, list : sources
      if list.length() > 0
        variants += static_library(f'td_@dtype@_@isa@_@effort@', list, dependencies: kernel_dependencies,
          c_args: kernel_flags + efforts[effort] + isa_flags + [f'-DTD_ISA=@isa@', '-DTD_IS_' + dtype.to_upper()])
      endif
    endforeach
  endforeach
endforeach

level_flags = ['-DTD_TOP_LEVEL=TD_ISA_' + top_level.to_upper(),
  '-DTD_LOWEST_TUNED_LEVEL=TD_ISA_' + (all_levels ? 'baseline' : top_level).to_upper()]

# Whole, because the higher levels are found through weak references, which take nothing from an archive.
kernels = declare_dependency(
  link_whole: static_library('td_kernels', kernel_sources, c_args: kernel_flags + efforts['tuned'] + level_flags,
    link_whole: variants, dependencies: kernel_dependencies),
  dependencies: kernel_dependencies)
