import subprocess
import sys

import pytest
from helpers import is_running, wait_until

# A wrapper script, with the program behind it. Neither reads its input, so neither would notice us go.
OWNER = '''
import sys
from plyground.core.processes import OutsideProgram
wrapper = """
import os, subprocess, sys, time
inner = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
print(os.getpid(), inner.pid, flush=True)
time.sleep(600)
"""
program = OutsideProgram([sys.executable, "-c", wrapper])
print(program.child.stdout.readline(), flush=True)
input()
program.end()
input()
'''


@pytest.mark.slow
@pytest.mark.parametrize("is_killed", [False, True])
def test_an_outside_program_ends_with_all_that_it_started(is_killed):
    with subprocess.Popen([sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        family = [int(word) for word in owner.stdout.readline().split()]
        assert len(family) == 2 and all(map(is_running, family))
        if is_killed:
            owner.kill()
        else:
            owner.stdin.write(b"\n")
            owner.stdin.flush()
        wait_until(lambda: not any(map(is_running, family)))
        owner.kill()
