"""The `etio` command."""

import signal
import sys

from . import _native


def main() -> None:
    # Python ignores SIGXFSZ, and the programs that etio runs would inherit that setting.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # etio installs its own handler for Ctrl-C, which would also call Python's if that were set.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["etio", *sys.argv[1:]], sys.executable))


if __name__ == "__main__":
    main()
