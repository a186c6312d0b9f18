import threading
import weakref

import numpy as np

from tprog.search.workers import Workers


def test_finished_work_is_freed_while_the_other_thread_is_busy():
    release = threading.Event()
    with Workers(2) as workers:
        workers.submit(release.wait)
        array = np.arange(4)
        taken, reference = workers.each(array.take, [1, 3]), weakref.ref(array)
        del array
        is_freed = reference() is None
        release.set()
    assert (taken, is_freed) == ([1, 3], True)
