"""Uses one pool, started by the method in argv[1], in several blocks. Prints each block's folder."""

import multiprocessing
import shutil
import sys

import mstx


def work(name):
    with mstx.annotate(name):
        pass


if __name__ == "__main__":
    pool = None
    for name in ["first", "second", "idle", "idle", "last"]:
        with mstx.collect(sys.argv[2]) as session:
            pool = pool or multiprocessing.get_context(sys.argv[1]).Pool(2)
            if name != "idle":
                pool.map(work, [name] * 20, chunksize=1)
        if name == "idle":
            shutil.rmtree(session.path)
        else:
            print(name, session.path)
    pool.close()
    pool.join()
