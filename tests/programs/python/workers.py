"""Records from a pool of workers, started by the method in argv[1]; inside a block if argv[2] is given."""

import contextlib
import multiprocessing
import os
import sys

import mstx

WORK = mstx.Domain("work")


@WORK.annotate()
def task(domain, number):
    domain.mark(f"task {number} in {os.getpid()}")


if __name__ == "__main__":
    WORK.mark("before")
    with (
        mstx.collect(sys.argv[2]) if sys.argv[2:] else contextlib.nullcontext(),
        mstx.annotate("pool"),
        multiprocessing.get_context(sys.argv[1]).Pool(2, maxtasksperchild=1) as pool,
    ):
        pool.starmap(task, [(WORK, number) for number in range(4)], chunksize=1)
