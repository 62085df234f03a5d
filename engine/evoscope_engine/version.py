"""What a seed's run depends on, besides its problem and settings."""

import os
import platform
from functools import cache

# Raise this with any change after which some seed gives another run.
ENGINE_VERSION = "2"


@cache
def processor() -> str:
    """Name the kind of processor that the kernels are compiled for, such as "x86_64 znver3"."""
    from llvmlite.binding import get_host_cpu_name

    return f"{platform.machine()} {os.environ.get('NUMBA_CPU_NAME') or get_host_cpu_name()}"
