"""A large vocabulary in an indexed file, from which a tokenizer reads only the pieces that its texts can contain.

Loading all of a multilingual vocabulary takes over a second. A text is split the same way without the pieces that do
not occur in it, since a merge or a path through the text uses only parts of its words.
"""

import json
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

_SHORT = 6  # pieces up to this long are looked up one by one, and longer ones by how they start
_SCHEMA = """
CREATE TABLE about (tokenizer TEXT, facts TEXT);
CREATE TABLE pieces (piece TEXT PRIMARY KEY, id INTEGER, score REAL, merges TEXT) WITHOUT ROWID;
"""
_LOOK_UP = """
SELECT pieces.* FROM json_each(?1) CROSS JOIN pieces ON piece = value
UNION SELECT pieces.* FROM json_each(?2) CROSS JOIN pieces
      ON piece > substr(value, 1, ?3) AND piece <= value AND piece = substr(value, 1, length(piece))
"""


def write_index(tokenizer: str, file: Path) -> None:
    """Index the vocabulary of a tokenizer, which is given as its JSON. One of another kind gets no file."""
    whole = json.loads(tokenizer)
    model = whole["model"]
    if any(map(model.get, ("byte_fallback", "continuing_subword_prefix", "end_of_word_suffix", "dropout"))):
        return
    rows: list[Any]
    facts: dict[str, Any]
    if model["type"] == "BPE":
        merges: dict[str, list[tuple[int, int]]] = {}
        for rank, (left, right) in enumerate(model["merges"]):
            merges.setdefault(left + right, []).append((rank, len(left)))
        rows = [(piece, id, None, json.dumps(merges.get(piece, []))) for piece, id in model["vocab"].items()]
        facts = {"ignore_merges": model["ignore_merges"], "always": []}
    elif model["type"] == "Unigram" and model["unk_id"] is not None:
        rows = [(piece, id, score, None) for id, (piece, score) in enumerate(model["vocab"])]
        unknown, rarest = rows[model["unk_id"]], min(rows, key=lambda row: row[2])
        facts = {"unknown": unknown[0], "always": [unknown[0], rarest[0]]}  # an unknown piece is scored by the rarest
    else:
        return
    if any("\0" in row[0] for row in rows):  # SQLite ends a text there
        return
    facts |= {"longest": max(len(row[0]) for row in rows), "added": [each["content"] for each in whole["added_tokens"]]}
    empty = whole | {"added_tokens": [], "model": {"type": "BPE", "vocab": {}, "merges": []}}
    try:
        with closing(sqlite3.connect(file)) as db, db:
            db.executescript(_SCHEMA)
            db.execute("INSERT INTO about VALUES (?, ?)", (json.dumps(empty), json.dumps(facts)))
            db.executemany("INSERT OR REPLACE INTO pieces VALUES (?, ?, ?, ?)", sorted(rows))
    except sqlite3.OperationalError as error:  # such as a full disk, which may pass
        raise OSError(str(error)) from error


class IndexedTokenizer:
    def __init__(self, file: str) -> None:
        from tokenizers import Tokenizer

        self._db = sqlite3.connect(f"{Path(file).absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False)
        tokenizer, facts = self._db.execute("SELECT * FROM about").fetchone()
        self._tokenizer: Any = Tokenizer.from_str(tokenizer)
        self._facts: dict[str, Any] = json.loads(facts)
        self._lock = threading.Lock()

    def __del__(self) -> None:
        if db := getattr(self, "_db", None):
            db.close()

    def pieces(self, texts: Sequence[str]) -> list[list[int]] | None:
        """Return the ids of each text's pieces, or None if a text needs the whole tokenizer."""
        with self._lock:
            normalizer, splitter = self._tokenizer.normalizer, self._tokenizer.pre_tokenizer
            normal = [normalizer.normalize_str(text) for text in texts] if normalizer else texts
            if any(token in text for text in {*texts, *normal} for token in self._facts["added"]):
                return None
            words = {word for text in normal for word, _ in splitter.pre_tokenize_str(text)} if splitter else {*normal}
            rows = self._pieces_in(words)
            return self._by_scores(texts, rows) if "unknown" in self._facts else self._by_merges(texts, words, rows)

    def _pieces_in(self, words: Iterable[str]) -> list[Any]:
        ends = {word[start : start + self._facts["longest"]] for word in words for start in range(len(word))}
        short = [*{end[:length] for end in ends for length in range(1, _SHORT + 1)}, *self._facts["always"]]
        long = [end for end in ends if len(end) > _SHORT]
        return self._db.execute(_LOOK_UP, (json.dumps(short), json.dumps(long), _SHORT)).fetchall()

    def _by_merges(self, texts: Sequence[str], words: Iterable[str], rows: list[Any]) -> list[list[int]] | None:
        from tokenizers.models import BPE

        vocabulary = {piece: id for piece, id, _, _ in rows}
        if not vocabulary.keys() >= set("".join(words)):  # the neighbours of a dropped letter can merge
            return None
        ranked = sorted((rank, piece[:cut], piece[cut:]) for piece, *_, ways in rows for rank, cut in json.loads(ways))
        merges = [(left, right) for _, left, right in ranked]
        self._tokenizer.model = BPE(vocabulary, merges, ignore_merges=self._facts["ignore_merges"])
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(list(texts))]

    def _by_scores(self, texts: Sequence[str], rows: list[Any]) -> list[list[int]]:
        from tokenizers.models import Unigram

        unknown = [row[0] for row in rows].index(self._facts["unknown"])
        self._tokenizer.model = Unigram([(piece, score) for piece, _, score, _ in rows], unknown, False)
        return [
            [
                id if is_special else rows[id][1]
                for id, is_special in zip(each.ids, each.special_tokens_mask, strict=True)
            ]
            for each in self._tokenizer.encode_batch_fast(list(texts))
        ]
