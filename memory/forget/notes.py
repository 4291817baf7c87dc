"""Keeps forgotten text out of a document that is imported again, however the text around it has changed."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePath

from ..records import DOCUMENT
from ..store.erasure import Forgotten, Said
from ..store.transfer import Notes
from ..understand.needle import Needle, Piece, ends, pieces, without, words_of

# Roles for the hashes. No speaker has one of them, as a name never holds a NUL.
_PIECE, _DELETED = "\0piece", "\0deleted"


class ForgottenNotes:
    def __init__(self, notes: Notes, forgotten: Forgotten) -> None:
        self._notes, self._forgotten = notes, forgotten

    def keep_out(self, memories: Collection[int], needle: Needle | None) -> None:
        """Note the sentences of these memories' passages as forgotten. With a needle, only those that hold it."""
        said: list[Said] = []
        for text, source in self._notes.texts(memories):
            found = pieces(text)
            named = [each for each in found if needle and needle.is_in(text[each.start : each.stop])]
            said += [(_PIECE, each.words) for each in named]
            for each in found:
                if not named or any(whole.holds(each) for whole in named):
                    said.append((_PIECE if each.is_telling else _piece_of(source), each.words))
        self._forgotten.add(said)

    def allow_back(self, memories: Collection[int]) -> None:
        """Note that these passages go because their files did. An old export still cannot bring them back."""
        self._forgotten.add((_DELETED, text) for text, _ in self._notes.texts(memories))


class ForgottenParts:
    """What was forgotten of a document's passages."""

    def __init__(self, forgotten: Forgotten, source: str, passages: Sequence[str]) -> None:
        self._parts: dict[str, list[Piece]] = {}
        self.returning: set[str] = set()
        """The passages that went only because their file was gone."""
        if not forgotten.has_any():
            return
        for text in passages:
            found, runs = pieces(text), {each: text[each.start : each.stop] for each in ends(text) if each.is_telling}
            said = [(role, each.words) for each in found for role in (_PIECE, _piece_of(source))]
            said += [(role, each) for each in (text, *runs.values()) for role in (DOCUMENT, _DELETED)]
            known = forgotten.among(said)
            whole = {each for role, each in known if role == DOCUMENT and (_DELETED, each) not in known}
            if text in whole:
                continue  # it stays out as it is
            parts = [each for each in found if {(_PIECE, each.words), (_piece_of(source), each.words)} & known]
            # Earlier releases kept only the hash of the whole passage.
            self._parts[text] = parts or [each for each, run in runs.items() if run in whole]
            if parts and (left := without(text, parts)) and forgotten.among([(_DELETED, left)]):
                self.returning.add(left)
            elif (_DELETED, text) in known:
                self.returning.add(text)

    def cut_from(self, passages: Iterable[str], still_held: Iterable[str] = ()) -> list[str]:
        """Return what is left of each passage. A sentence that the document's memories still hold was not forgotten."""
        held = {each.words for text in still_held for each in pieces(text)} if any(self._parts.values()) else set[str]()
        left: list[str] = []
        for text in passages:
            gone = [each for each in self._parts.get(text, ()) if not _is_held(text[each.start : each.stop], held)]
            left.append(without(text, gone) if gone else text)
        return left


def _is_held(text: str, held: set[str]) -> bool:
    return words_of(text) in held or all(each.words in held for each in pieces(text))


def _piece_of(source: str | None) -> str:
    """The role of a piece that is so short that it counts only in a file of this name."""
    return f"{_PIECE} {PurePath(source or '').name}"
