"""The benchmarks behind asv, `boostbench track` and `boostbench gate`.

They also run against older commits, so no module here imports the product at its top level.
"""

import os
from pathlib import Path

if "ASV_ENV_DIR" in os.environ:
    # asv.conf.json removes this folder on uninstall, so no commit runs another's machine code.
    os.environ["NUMBA_CACHE_DIR"] = str(Path(os.environ["ASV_ENV_DIR"], "numba-cache"))
