"""The process that analyses one range of commits: python -m etio._fleet.job RESULT_FILE ARG..."""

import sys

from .._call import Error, RunningCommand

# The exit statuses are those of the `etio` program.
FAILED = 1
INCOMPLETE = 3


def main(result: str, *args: str) -> int:
    """Prints an error to standard output. Standard error has the log of the items that failed."""
    try:
        running = RunningCommand(list(args))
        with open(result, "wb") as lines:
            lines.writelines(running.outputs())
    except Error as error:
        print(error)
        return FAILED
    return 0 if running.is_complete else INCOMPLETE


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
