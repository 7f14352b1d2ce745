"""Give both sides the same processor: one thread, and either AVX2 or the best that it has."""

import os

from phonolid.base.machine import ONE_THREAD

_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "OPENBLAS_CORETYPE": "Haswell",
    "OPENBLAS_L2_SIZE": "512",  # with blocks sized for a larger cache, that kernel crashes
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "CT2_FORCE_CPU_ISA": "AVX2",
    # CTranslate2 and PyTorch leave their matrix products to these two, which the settings above do not reach.
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def set_environment(avx2: bool) -> None:
    """Holding Numba or CTranslate2 to AVX2 by hand holds every library, as `avx2` does."""
    os.environ.update(ONE_THREAD)
    # Without bytecode, a checkout would be compiled at every start, and the installed peers would not.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    if avx2 or any(os.environ.get(name) == _AVX2[name] for name in ("NUMBA_CPU_NAME", "CT2_FORCE_CPU_ISA")):
        os.environ.update(_AVX2)
