"""This module makes the rows that a client inserts, and the values that its queries look for."""

import base64
import random
import time
from collections.abc import Callable

from pgbenchctl.model.suite.inserts import InsertData, InsertStep

# Each of these columns has values from 0 up to its limit.
_LIMITS = {"cashregisterid": 1000, "customerid": 100_000, "productid": 10_000, "price": 500}
_FIRST_SECOND = 1_700_000_000
_DATA_LENGTHS = range(10, 21)
_LETTERS_PER_ROW = 8


def _row_format(length: int, real_prices: bool) -> bytes:
    """Return the format of a row whose `data` has this length, of which the end is random."""
    drawn = int(0.375 * length)
    data = b"a" * (length - drawn) + b"%%.%db" % drawn
    return b"('%%b',%%d,%%d,%%d,%b,'%b')" % (b"%.2f" if real_prices else b"%d", data)


def drawn_like(column: str, dataset: InsertData, rng: random.Random) -> Callable[[], bytes]:
    """Return a function that draws values with the distribution of this column."""
    unit, count = rng.random, _LIMITS[column]
    if column == "price" and dataset.real_prices:
        customers = _LIMITS["customerid"]
        return lambda: b"%.2f" % ((int(unit() * customers) + unit() * count) / 100)
    return lambda: b"%d" % (unit() * count)


class Batches:
    def __init__(self, dataset: InsertData, step: InsertStep, table: int, seed: str) -> None:
        self._rng = random.Random(f"{seed}/{table}")
        self._head = dataset.insert.format(n=table).encode()
        self._real_prices = dataset.real_prices
        self._formats = [_row_format(length, self._real_prices) for length in _DATA_LENGTHS]
        self._first_second = _FIRST_SECOND + step.first_second
        self._pace = step.pace
        self._made = 0

    def make(self, count: int) -> bytes:
        """Return an INSERT of the next `count` rows."""
        second = time.gmtime(self._first_second + self._made // self._pace)
        stamp = time.strftime("%Y-%m-%d %H:%M:%S", second).encode()
        self._made += count
        unit, formats, lengths = self._rng.random, self._formats, len(self._formats)
        registers, customers, products, prices = _LIMITS.values()
        letters = base64.b64encode(self._rng.randbytes(count * _LETTERS_PER_ROW * 3 // 4))
        rows = []
        for first in range(0, len(letters), _LETTERS_PER_ROW):
            customer, price = int(unit() * customers), unit() * prices
            if self._real_prices:
                price = (customer + price) / 100
            data = letters[first : first + _LETTERS_PER_ROW]
            values = stamp, unit() * registers, customer, unit() * products, price, data
            rows.append(formats[int(unit() * lengths)] % values)
        return self._head + b",".join(rows)
