"""The process that mines one range. Usage: python -m etio._fleet.job RESULT WORD..."""

import sys

from .._call import Error, Running

FAILED, INCOMPLETE = 1, 3


def main(result: str, *words: str) -> int:
    """An error goes to standard output. The log, on standard error, names items that failed."""
    try:
        running = Running(list(words))
        with open(result, "wb") as lines:
            lines.writelines(running.outputs())
    except Error as error:
        print(error)
        return FAILED
    return 0 if running.is_complete else INCOMPLETE


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
