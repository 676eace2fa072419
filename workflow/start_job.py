"""Start one job: ``start_job.py STAGE KEY``. Every rule's shell command ends here.

The job goes to a warm process of ``genbounds.pipeline.warm`` if one takes it, and otherwise
its script starts afresh. This file runs for each job, so it imports only what loads at once.
"""

import marshal
import os
import sys
from _socket import AF_UNIX, SHUT_WR, socket

stage, key = sys.argv[1:]
script = f"{os.environ['GENBOUNDS_ROOT']}/scripts/{stage}.py"
arguments = [script, os.environ["GENBOUNDS_PLAN"], key]

for address in os.environ.get("GENBOUNDS_WARM", "").split():
    warm = socket(AF_UNIX)
    warm.connect(address)
    warm.sendall(marshal.dumps((arguments, dict(os.environ))))
    warm.shutdown(SHUT_WR)
    try:
        answer = warm.recv(16)
    except KeyboardInterrupt:  # The job gets it too, and a traceback from here would say nothing.
        sys.exit(1)
    if answer != b"declined":
        sys.exit(answer != b"succeeded")

# With -P, scripts/train.py cannot hide a user's own train.py. The variables are as in warm.py.
keep_freed_memory = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
os.execve(sys.executable, [sys.executable, "-P", *arguments], keep_freed_memory | os.environ)
