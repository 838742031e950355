"""The clients of a crowd tell each other how far they are in their turn, through shared memory."""

import mmap

_WAITING, _STARTED, _DONE = range(3)


class Phases:
    """Phases must be made before the clients' processes are forked."""

    def __init__(self, most_clients: int) -> None:
        self._phases = mmap.mmap(-1, most_clients)

    def reset(self, clients: int) -> None:
        """Begin a turn in which only the first so many clients take part."""
        self._phases[:] = bytes([_WAITING] * clients).ljust(len(self._phases), bytes([_DONE]))

    def start(self, client: int) -> None:
        self._phases[client] = _STARTED

    def finish(self, client: int) -> None:
        self._phases[client] = _DONE

    def all_started(self) -> bool:
        return _WAITING not in self._phases[:]

    def all_done(self) -> bool:
        return min(self._phases[:]) == _DONE
