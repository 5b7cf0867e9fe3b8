"""Runs `mm` on so many cores. Only Linux can set them.

python -m benchmarks.on_cores 2 count out.parquet --train TEXT.jsonl
"""

import os
import sys

from mmkit.cli.main import main

if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv.pop(1))])
    main()
