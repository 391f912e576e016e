"""What the service does to its own process, tried in one of its own."""

import json
import subprocess
import sys

PROGRAM = """
import gc, json, threading
import numba, psutil
from edge.service import memory

def resident(name=""):
    return sum(part.rss for part in psutil.Process().memory_maps() if name in part.path) / 1e6

def churn():
    bytes(20 << 20)  # freeing one large block makes glibc keep smaller ones
    blocks = [b"x" * (1 << 20) for _ in range(30)]

memory.prepare_process()
collected = len(gc.get_objects())
memory.release_memory()
llvm, before = resident("libllvmlite"), resident()
(thread := threading.Thread(target=churn)).start()
thread.join()
memory.release_memory()
print(json.dumps([collected, llvm, resident() - before, numba.njit(lambda: 7)()]))
"""


def test_the_process_keeps_only_what_it_uses_and_can_still_compile():
    output = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True).stdout
    collected, llvm_mb, growth_mb, answer = json.loads(output)
    assert collected < 1000
    assert llvm_mb < 15
    assert growth_mb < 3
    assert answer == 7
