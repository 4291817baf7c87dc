"""Connections that give up on a server which has stopped answering.

A frozen server's kernel still acknowledges every packet, so TCP's timeouts never fire, and the server's own cannot.
A fixed limit would cut off an upgrade or a wait for a lock. So after a silence, a second connection asks the server.
"""

import time
from collections.abc import Generator
from typing import Any, Self

import psycopg
from psycopg.errors import ConnectionTimeout

_FIRST_CHECK_AFTER = 2.0
_SECONDS_TO_ANSWER = 5.0


class WatchedConnection(psycopg.Connection[Any]):
    _options: dict[str, Any]
    _is_a_check = False

    @classmethod
    def connect(cls, conninfo: str = "", **options: Any) -> Self:
        connection = super().connect(conninfo, **options)
        connection._options = options
        return connection

    def wait(self, gen: Any, *arguments: Any, **keywords: Any) -> Any:
        """psycopg waits here for every answer of the server's."""
        return super().wait(self._watched(gen), *arguments, **keywords)

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass psycopg's steps through. Each is resumed with what the socket is ready for, or now and then with 0."""
        first_check = _SECONDS_TO_ANSWER if self._is_a_check else _FIRST_CHECK_AFTER
        heard, next_check, is_stuck = time.monotonic(), first_check, False
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard, next_check, is_stuck = time.monotonic(), first_check, False
                elif is_stuck:  # only now, as the answer may have come during the check
                    self.pgconn.finish()
                    raise ConnectionTimeout("the server has stopped answering")
                elif (silence := time.monotonic() - heard) > next_check:
                    is_stuck = self._is_a_check or not self._is_being_served(silence)
                    next_check = time.monotonic() - heard + _SECONDS_TO_ANSWER
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value

    def _is_being_served(self, silence: float) -> bool:
        """Whether the server answers, and this connection's process has taken up what it was sent."""
        sql = """SELECT 1 FROM pg_stat_activity
                 WHERE pid = $1 AND state LIKE 'idle%' AND state_change < now() - make_interval(secs => $2)"""
        try:
            with self.connect(**self._options) as check:
                check._is_a_check = True
                is_idle = check.execute(sql, (self.pgconn.backend_pid, _SECONDS_TO_ANSWER)).fetchone()
                return not is_idle or silence < _SECONDS_TO_ANSWER
        except psycopg.Error as error:
            return not isinstance(error, ConnectionTimeout)  # a refusal, such as "too many clients", is an answer
