"""A pool of workers, with marks, ranges, a domain and a memory pool.

mstx collect -- python examples/pipeline.py     # records the whole run
python examples/pipeline.py traces              # records itself into traces/
"""

import contextlib
import ctypes
import multiprocessing
import sys

import mstx

LOADER = mstx.Domain("loader")
BATCH_BYTES = 1 << 16


@mstx.annotate
def checksum(batch: bytes) -> int:
    return sum(batch)


def main() -> None:
    memory = ctypes.create_string_buffer(bytes(range(256)) * (BATCH_BYTES // 64), 4 * BATCH_BYTES)
    base = ctypes.addressof(memory)
    batches = []
    with mstx.Heap(base, len(memory), domain=LOADER) as heap:
        for number in range(4):
            address = base + number * BATCH_BYTES
            with LOADER.annotate("load"), heap.region(address, BATCH_BYTES):
                LOADER.mark(f"batch {number}")
                batches.append(ctypes.string_at(address, BATCH_BYTES))
    with mstx.annotate("map"), multiprocessing.Pool(2) as workers:
        print("checksum", sum(workers.map(checksum, batches)))


if __name__ == "__main__":
    with mstx.collect(sys.argv[1]) if sys.argv[1:] else contextlib.nullcontext():
        main()
