"""Every figure of docs/performance.md: the product beside its peers, each command, and a large ledger.

    python -m benchmarks [streaming] [files] [commands] [scale]

With no names it runs all four, in about 20 minutes. Each has options of its own, under
`python -m benchmarks.NAME --help`. The peers run in the interpreter that PEERS_PYTHON names. Linux only.
"""

import argparse
import os
import platform
import subprocess
import sys

from benchmarks.processes import require_peers

PARTS = ("streaming", "files", "commands", "scale")

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("parts", nargs="*", metavar="NAME")
parts = parser.parse_args().parts or PARTS
if unknown := set(parts) - set(PARTS):
    parser.error(f"there is no {', '.join(unknown)}; choose from {', '.join(PARTS)}")
require_peers()
memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
print(f"{os.cpu_count()} cores, {memory:.0f} GB, {platform.machine()}, Python {platform.python_version()}")
for part in parts:
    print(f"\n## {part}\n", flush=True)
    if status := subprocess.run([sys.executable, "-m", f"benchmarks.{part}"]).returncode:
        sys.exit(status)
