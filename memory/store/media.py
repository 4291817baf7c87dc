"""The pictures and PDFs that turns came with. Each goes when its turn does."""

from collections.abc import Iterable
from dataclasses import replace

from ..base.media import Media
from ..records import Exchange
from .database import among
from .table import Table


class MediaTable(Table):
    def add(self, turn: int, media: Iterable[Media]) -> None:
        """A turn that was forgotten meanwhile gets none."""
        sql = """INSERT INTO media (turn_id, mime_type, content, tokens, pages, has_text)
                 SELECT id, $1, $2, $3, $4, $5 FROM turns WHERE id = $6"""
        for each in media:
            self._change(sql, each.mime_type, each.content, each.tokens, each.pages, int(each.has_text), turn)

    def added_to(self, exchange: Exchange) -> Exchange:
        """Read only on request, as they are large."""
        sql = f"""SELECT turn_id, mime_type, content, tokens, pages, has_text FROM media
                  WHERE turn_id IN ({among(turn.id for turn in exchange.turns)}) ORDER BY id"""
        found: dict[int, tuple[Media, ...]] = {}
        for turn, mime_type, content, tokens, pages, has_text in self._all(sql):
            found[turn] = (*found.get(turn, ()), Media(mime_type, bytes(content), tokens, pages, bool(has_text)))
        return replace(exchange, media=found)
