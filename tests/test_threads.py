import subprocess
import sys
import threading

import pytest

from tests.footage import clip, listing

AFTER_THE_MAIN_THREAD = """
import sys, threading
import numpy as np
import bgcli

def work():
    threading.main_thread().join()
    model = bgcli.create("mog2", device="cpu", threads=2)
    for _ in range(3):
        model.apply(np.zeros((720, 1280, 3), np.uint8))
    outputs = {"out": "m.mkv", "overlay": "o/", "clips": "c", "review": "r"}
    print(bgcli.run(sys.argv[1], algo="mog2", device="cpu", threads=2, **outputs).events)

threading.Thread(target=work).start()
"""


def test_a_thread_may_go_on_working_when_the_main_one_has_returned(tmp_path):
    command = [sys.executable, "-c", AFTER_THE_MAIN_THREAD, clip("short.mp4")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "1\n"), done.stderr
    assert listing(tmp_path / "c") == ["event-0001.mp4"]


def test_a_pool_passes_on_errors_and_cancels_only_what_waits():
    from bgcli.threads import ThreadPool

    pool, began, may_end = ThreadPool(1, "test"), threading.Event(), threading.Event()
    with pytest.raises(ZeroDivisionError):
        pool.submit(divmod, 1, 0).result()
    running, waiting = pool.submit(lambda: began.set() or may_end.wait()), pool.submit(int)
    waiting.add_done_callback(lambda _: may_end.set())
    began.wait()
    pool.shutdown(cancel_futures=True)
    assert running.result(0) and waiting.cancelled()
    assert "test" not in [thread.name for thread in threading.enumerate()]
