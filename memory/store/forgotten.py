"""The hashes of what was forgotten, here or in a store that the user moved from."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..base.text import clean, storable
from .database import marks
from .table import Table

_AT_ONCE = 2_000

Said = tuple[str, str]
"""A role and a text."""


class Forgotten(Table):
    def among(self, said: Iterable[Said]) -> set[Said]:
        """A hash cannot be salted anew without its text, so the text is tried with every salt that the user has had.

        It is tried masked and as it is, since an earlier release may have stored what is masked now.
        """
        with self._database.read():
            if not self.has_any():
                return set()
            owners = [replace(self._owner, salt=salt) for salt in self.salts()]
            forms = [(each, text) for each in set(said) for text in {clean(each[1]), storable(each[1])}]
            tried = [(owner.digest(each[0], text), each) for each, text in forms for owner in owners]
            known = self.known([digest for digest, _ in tried])
        return {each for digest, each in tried if digest in known}

    def known(self, digests: Sequence[bytes]) -> set[bytes]:
        """Return those of the digests that are of something forgotten."""
        found: set[bytes] = set()
        for start in range(0, len(digests), _AT_ONCE):
            some = digests[start : start + _AT_ONCE]
            found |= self._column(f"SELECT digest FROM forgotten WHERE digest IN ({marks(some)})", *some)
        return found

    def add(self, said: Iterable[Said]) -> None:
        self.adopt((), (self._owner.digest(*each) for each in said))

    def has_any(self) -> bool:
        return self._one("SELECT 1 FROM forgotten LIMIT 1") is not None

    def salts(self) -> list[bytes]:
        former = self._column("SELECT salt FROM former_salts WHERE user_id = $1", self._owner.user)
        return sorted({self._owner.salt, *former})

    def digests(self) -> list[bytes]:
        """Those of every user: a hash names no owner, and tells nothing without its salt."""
        return sorted(self._column("SELECT digest FROM forgotten"))

    def adopt(self, salts: Iterable[bytes], digests: Iterable[bytes]) -> None:
        with self._database.write() as db:
            former = [(self._owner.user, salt) for salt in salts if salt != self._owner.salt]
            db.executemany("INSERT INTO former_salts (user_id, salt) VALUES ($1, $2) ON CONFLICT DO NOTHING", former)
            sql = "INSERT INTO forgotten (digest) VALUES ($1) ON CONFLICT DO NOTHING"
            db.executemany(sql, [(digest,) for digest in digests])
