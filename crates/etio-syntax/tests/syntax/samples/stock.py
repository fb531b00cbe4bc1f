"""What is on the shelves."""
import os.path
from collections import Counter as Tally


class Stock(Ledger):
    LIMIT = 100

    def __init__(self, owner, *rest, strict: bool = False):
        self.counts = {"nails": 3}

    @logged(level=2)
    def take(self, name, wanted=1) -> int:
        # Nothing to take.
        if name is None or wanted < 0:
            return 0
        left = self.counts[name]
        for item in items[1:]:
            left -= item.reserved
        try:
            with open(path) as log:
                log.write("enough" if left > wanted else "short")
        except OSError as error:
            raise StockError(name) from error
        finally:
            shelves[0] = None
        while not left:
            left = sum(part for part in parts if part)
        return left
