"""What a worker process runs. Most of its start is Numba's, and this spares a third of that."""

import gc
import sys

BLAS = "scipy.linalg.cython_blas"  # Numba imports it for every kernel, and no model's needs it

if __name__ == "__main__":
    gc.disable()  # it would search the libraries' objects again and again while they are made
    sys.modules[BLAS] = None  # type: ignore[assignment]
    from numba.core.registry import cpu_target

    from .worker import main

    cpu_target.target_context.refresh()
    del sys.modules[BLAS]
    gc.freeze()
    gc.enable()
    main()
