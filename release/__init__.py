"""What leaves: credential lookups and differentially private publications."""

import os
import platform
from pathlib import Path

# Polars' usual build dies without AVX2, which virtual machines often hide. So its slower build for any
# processor is installed too, and Polars takes that one unless it is told otherwise.
if platform.machine() == "x86_64" and platform.system() == "Linux":
    with Path("/proc/cpuinfo").open() as _processors:
        _flags = next((line.split() for line in _processors if line.startswith("flags")), [])
    if {"avx2", "fma", "bmi1", "bmi2", "abm", "pclmulqdq", "movbe"} <= set(_flags):
        os.environ.setdefault("POLARS_PREFER_PKG", "32")

# A deadline allows for one core. On a busy machine OpenBLAS's threads spin while they wait for each other,
# which takes several times as long.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# With one arena in Polars' allocator, any thread can make it return the memory that others have freed.
os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1")
