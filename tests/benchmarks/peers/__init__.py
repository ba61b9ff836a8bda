"""Other libraries, each run in a virtual environment of its own. None is a dependency."""

import shutil
import subprocess
import sys
from pathlib import Path

# The script of each name in this folder, and what it needs.
REQUIREMENTS = {
    "opendp_mst": ["opendp[mbi]==0.16.*", "pandas"],
    "multi_freq": ["multi-freq-ldpy==0.2.5", "xxhash<4"],
    "diffprivlib_logistic": ["diffprivlib==0.6.6", "scikit-learn==1.6.*"],
    "dpmm_aim": ["dpmm==0.1.9"],
    "smartnoise_sql": ["smartnoise-sql==1.0.10"],
    # It has a command of its own, and no script here.
    "tpchgen": ["tpchgen-cli"],
}


def command(name, folder):
    """How to start a peer, once its environment is made in `folder`; None if it cannot be installed."""
    python = Path(folder, name, "bin", "python")
    if uv := shutil.which("uv"):
        steps = [
            [uv, "venv", "-q", "--python", sys.executable, python.parents[1]],
            [uv, "pip", "install", "-q", "--python", python, *REQUIREMENTS[name]],
        ]
    else:
        steps = [
            [sys.executable, "-m", "venv", python.parents[1]],
            [python, "-m", "pip", "install", "-q", *REQUIREMENTS[name]],
        ]
    if any(subprocess.run(step, check=False).returncode for step in steps):
        return None
    return [python, Path(__file__).with_name(f"{name}.py")]
