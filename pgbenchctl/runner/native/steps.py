"""A step is one statement as the native client sends it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from psycopg import pq
from psycopg.pq.abc import PGconn, PGresult

from pgbenchctl.runner.cluster import sql

# libpq would otherwise grow its buffer to the size of all the rows.
_COPY_CHUNK_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True)
class Step:
    text: bytes
    # With values, even none at all, the step goes by the extended protocol.
    values: Sequence[bytes | None] | None = None
    # With this, it is sent as the prepared statement of that name.
    name: bytes | None = None
    timed: bool = True
    # COPY FROM STDIN is sent these rows.
    rows: bytes = b""

    def start(self, connection: PGconn) -> None:
        """Send the step, and do not wait for its result."""
        if self.name:
            connection.send_query_prepared(self.name, self.values)
        elif self.values is None:
            connection.send_query(self.text)
        else:
            connection.send_query_params(self.text, self.values)

    def run(self, connection: PGconn, on_line: Callable[[bytes], None] | None = None) -> PGresult:
        """Run the step to its end, or raise its error. `on_line` is shown what COPY TO sends."""
        if self.name:
            # psycopg's type leaves out the None that it takes for NULL.
            result = connection.exec_prepared(self.name, self.values)  # type: ignore[arg-type]
        elif self.values is None:
            result = connection.exec_(self.text)
        else:
            result = connection.exec_params(self.text, self.values)
        if result.ntuples:
            return result
        status = result.status
        if status == pq.ExecStatus.COPY_IN:
            for start in range(0, len(self.rows), _COPY_CHUNK_BYTES):
                connection.put_copy_data(self.rows[start : start + _COPY_CHUNK_BYTES])
            connection.put_copy_end()
        elif status == pq.ExecStatus.COPY_OUT:
            while (received := connection.get_copy_data(0))[0] > 0:
                if on_line:
                    on_line(bytes(received[1]))
        return sql.checked(last_result(connection) or result)


def last_result(connection: PGconn) -> PGresult | None:
    """Read the results that are still to come, so that the connection is free again."""
    last = None
    while result := connection.get_result():
        last = result
        # A failed COPY on a lost connection would report itself for ever.
        if connection.status == pq.ConnStatus.BAD:
            break
    return last
