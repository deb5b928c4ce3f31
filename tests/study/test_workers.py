import subprocess
import sys

import psutil

# As on Windows, a worker's getppid goes on giving the id of its dead parent.
PARENT = """
import os, time
from simrec.study.workers import processes

def freeze_parent_id():
    parent = os.getppid()
    os.getppid = lambda: parent
    return os.getpid()

with processes(1) as pool:
    print(pool.submit(freeze_parent_id).result(), flush=True)
    pool.submit(time.sleep, 600).result()
"""


def test_a_worker_dies_with_its_parent_even_where_its_parent_id_never_changes():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        try:
            # The worker holds the pipe open, so this returns only once it has gone.
            assert parent.communicate(timeout=30)[0] == b""
        except subprocess.TimeoutExpired:
            worker.kill()
            raise
