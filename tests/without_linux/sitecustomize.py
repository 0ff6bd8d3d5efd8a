"""Removal of the calls that macOS or Windows lacks, in each process with this on `PYTHONPATH`."""

import os
import select
import signal
import socket
import sys

from agent2d_py.jit import host

REMOVED_NAMES = {
    os: (
        *("fork", "killpg", "setsid", "pread", "sched_getaffinity"),
        *("sched_setscheduler", "SCHED_BATCH"),
    ),
    select: ("poll", "epoll"),
    signal: ("SIGALRM", "SIGHUP", "setitimer", "alarm", "pthread_kill"),
    socket: ("MSG_DONTWAIT", "SO_RCVTIMEO"),
}

host.IS_LINUX = False
sys.modules["fcntl"] = None  # importing it now raises ImportError
for module, names in REMOVED_NAMES.items():
    for name in names:
        vars(module).pop(name, None)
if sys.version_info >= (3, 13):
    os.process_cpu_count = os.cpu_count  # its definition on systems without `sched_getaffinity`
