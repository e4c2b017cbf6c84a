"""The `anysm` command, which is a program of its own inside the package."""

import contextlib
import os
import signal
import subprocess
import sys
from typing import NoReturn


def main() -> NoReturn:
    tool = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "anysm")
    if sys.platform == "win32":  # whose exec does not wait for the program
        sys.exit(subprocess.call([tool + ".exe", *sys.argv[1:]]))
    # Python ignores these, and a program under `anysm run` must not inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # Nor the locale that Python chooses for itself where it is given none.
    environment = dict(os.environb)
    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as given:
        if b"\0LC_CTYPE=" not in b"\0" + given.read():
            environment.pop(b"LC_CTYPE", None)
    os.execve(tool, ["anysm", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
