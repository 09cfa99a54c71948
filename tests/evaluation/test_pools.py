import os
import sys
import time

from plyground.evaluation.parallel.pools import Roster, process_pool


def test_a_worker_that_holds_many_networks_is_not_restarted():
    def hold(size, roster):
        sys.held = b"x" * size
        time.sleep(1.1 if size else 0)  # loky looks at a worker's memory once a second.
        return os.getpid()

    with process_pool(1, Roster()) as pool:
        workers = {pool.result(pool.submit(hold, [size])).results[0] for size in (0, 350_000_000, 0)}
    assert len(workers) == 1
