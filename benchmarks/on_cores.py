"""Runs `mm` on so many cores, with or without worker processes. Only Linux can set the cores.

python -m benchmarks.on_cores 2 workers|alone count out.parquet --train TEXT.jsonl
"""

import os
import sys

if __name__ == "__main__":
    cores, way = int(sys.argv.pop(1)), sys.argv.pop(1)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    from mmkit.cli.main import main
    from mmkit.corpus import workers

    if way == "alone":
        workers.PARALLEL_FROM_BYTES = sys.maxsize
    main()
