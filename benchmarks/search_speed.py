"""The search's first-use compilation, candidates per second and peak memory, each in a fresh process.

A candidate is one new variable: one operation applied to earlier variables on the round's sample of examples, then
either recognised as a repeat or scored against every open goal. It is not a whole program. The rate is over the
whole search, with its fitting and checking, on random labels, where no round can end it.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor


def compilation():
    from tprog.progress import Monitor
    from tprog.search.compilation import compile_kernels

    start, used = time.monotonic(), time.process_time()
    compile_kernels(Monitor(), os.cpu_count())
    return time.monotonic() - start, time.process_time() - used


def throughput(seconds, threads):
    from search import timed, with_wrong_labels

    from tprog.data.task_examples import draw_splits, size_task
    from tprog.data.tasks import TASKS
    from tprog.search.driver import search

    compilation()
    dataset = with_wrong_labels(draw_splits(size_task(TASKS["shift"], 16, 16)).dataset, 13 / 14, 0)
    start = time.monotonic()
    found = search(dataset, timed(seconds), seed=0, threads=threads)
    peaks = [resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return found.candidates / (time.monotonic() - start), sum(peaks) / (
        1 << 20 if sys.platform == "darwin" else 1 << 10
    )


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of search, for each thread count")
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, os.cpu_count()}))
    options = parser.parse_args()
    print("| Measure | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        for name in ("First-use compilation", "Loading from the cache"):
            print(
                "| {} | {:.1f} s ({:.1f} s of processor time) |".format(name, *in_fresh_process(compilation)),
                flush=True,
            )
        for threads in options.threads:
            rate, peak = in_fresh_process(throughput, options.seconds, threads)
            print(f"| Candidates a second, {threads} thread(s) | {rate:,.0f} |")
            print(f"| Peak memory in {options.seconds:.0f} s, {threads} thread(s) | {peak:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
