"""The Python array API standard, version 2024.12, on resident tensors and on the values of a trace.

import tensord.array_api as xp

x = xp.asarray(table)               # to the daemon at TENSORD_ADDRESS
centered = x - xp.mean(x, axis=0)   # stays there
"""

# ruff: noqa: F403
import math as _math

from .._dtypes import BY_NAME as _DTYPES
from . import fft as fft
from . import linalg as linalg
from . import special as special
from ._creation import *
from ._elementwise import *
from ._manipulation import *
from ._reductions import *
from ._searching import *
from ._types import *
from .linalg import matmul as matmul
from .linalg import tensordot as tensordot
from .linalg import vecdot as vecdot

__array_api_version__ = "2024.12"

e, inf, nan, pi = _math.e, _math.inf, _math.nan, _math.pi
newaxis = None

bool = _DTYPES["bool"]
int8 = _DTYPES["int8"]
int16 = _DTYPES["int16"]
int32 = _DTYPES["int32"]
int64 = _DTYPES["int64"]
uint8 = _DTYPES["uint8"]
uint16 = _DTYPES["uint16"]
uint32 = _DTYPES["uint32"]
uint64 = _DTYPES["uint64"]
float16 = _DTYPES["float16"]
float32 = _DTYPES["float32"]
float64 = _DTYPES["float64"]
complex64 = _DTYPES["complex64"]
complex128 = _DTYPES["complex128"]
