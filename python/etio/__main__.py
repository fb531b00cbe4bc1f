"""The `etio` command."""

import signal
import sys

from . import _native


def main() -> None:
    # Python ignores this one, and the programs that etio runs would inherit that.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # etio has a handler of its own, which would also call Python's.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["etio", *sys.argv[1:]], sys.executable))


if __name__ == "__main__":
    main()
