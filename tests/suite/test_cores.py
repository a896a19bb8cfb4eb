"""The order in which runs get a core."""

import threading
import time

from pytest_agentconformance.suite.cores import Cores


def test_the_older_task_is_served_first_though_it_asks_last():
    cores, served = Cores(1), []
    cores.acquire()

    def task(name, has_begun, may_ask):
        cores.begin_task()
        has_begun.set()
        may_ask.wait()
        cores.acquire()
        served.append(name)
        cores.release()

    threads, may_ask = [], {"older": threading.Event(), "newer": threading.Event()}
    for name in may_ask:
        has_begun = threading.Event()
        threads.append(threading.Thread(target=task, args=(name, has_begun, may_ask[name])))
        threads[-1].start()
        has_begun.wait()
    for count, name in enumerate(("newer", "older"), 1):
        may_ask[name].set()
        while len(cores._waiting) < count:
            time.sleep(0.001)
    assert served == []
    cores.release()
    for thread in threads:
        thread.join()
    assert served == ["older", "newer"]
