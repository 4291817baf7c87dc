"""Says what each text column of the schema holds. Forgetting and renaming take their lists from here.

A new text column goes into one of these lists. tests/memory/store/test_columns.py fails until it does, and then checks
that forgetting, export and restore treat it as its list says.
"""

CONTENT = {
    "inputs": ("text",),
    "memories": ("text", "speaker", "ref", "source"),
    "tasks": ("goals", "folder"),
    "turns": ("text", "source"),
    "variables": ("script", "name", "value"),
}
"""The user's own text. copies.py searches each of these, and a row that holds what is forgotten is erased."""

DERIVED = {
    "exchanges": ("fault",),
    "keywords": ("keyword",),
    "memories": ("keywords", "terms", "summary"),
    "tallies": ("speaker",),
    "terms": ("term",),
}
"""Text that is taken from the content, and goes when that does."""

SESSION_NAMES = {
    "ledger": ("session",),
    "ledger_totals": ("session",),
    "memories": ("session",),
    "mentions": ("session",),
    "sessions": ("name",),
}
SCRIPT_NAMES = {"ledger": ("script",), "ledger_totals": ("script",)}
PROJECT_NAMES = {
    "exchanges": ("project",),
    "ledger": ("project",),
    "memories": ("project",),
    "mentions": ("project",),
    "project_aliases": ("project",),
    "sessions": ("rules_in",),
    "standing": ("project",),
    "supplied": ("project",),
}
LABELS = (SESSION_NAMES, SCRIPT_NAMES, PROJECT_NAMES)
"""Names on rows that outlive a conversation. One that is forgotten is replaced, and its rows stay."""

KEPT = {
    "additions": ("recipe",),
    "changes": ("kind", "token"),
    "erased": ("uid",),
    "exchanges": ("uid", "status", "recalled", "standing", "door", "client", "reach"),
    "in_view": ("memories", "turns"),
    "ledger": ("task", "model", "outcome"),
    "ledger_totals": ("task", "model"),
    "media": ("mime_type",),
    "memories": ("uid", "at", "place"),
    "mentions": ("uid", "at", "door", "client", "reach"),
    "meta": ("key", "value"),
    "pauses": ("alias",),
    "project_aliases": ("alias",),
    "reservations": ("name",),
    "sessions": ("kind", "profile", "worktree", "branch"),
    "staged_vectors": ("model",),
    "standing": ("kind", "state", "privacy", "uid", "ends"),
    "supplied": ("door", "client"),
    "syncs": ("token", "narrowing", "peer"),
    "tasks": ("status",),
    "turns": ("uid", "role", "at"),
    "users": ("name",),
}
"""What forgetting leaves alone: ids, times, states, and the names of users, models and clients. So is any `scope`."""


def columns_of(*lists: dict[str, tuple[str, ...]]) -> list[tuple[str, str]]:
    """Return the table and the name of each column in these lists."""
    return [(table, column) for each in lists for table, columns in each.items() for column in columns]


def owned(table: str, condition: str) -> str:
    """Return a condition on `user_id` and `scope` in a form that fits the table. Exchanges have their session's."""
    return f"session_id IN (SELECT id FROM sessions WHERE {condition})" if table == "exchanges" else condition


def label_queries(condition: str, *lists: dict[str, tuple[str, ...]]) -> list[str]:
    """Return queries for each scope and label in these columns, of the rows whose `user_id` and `scope` pass."""
    # An alias is the user's, and in no scope.
    sources = {
        "exchanges": "exchanges JOIN sessions ON sessions.id = session_id",
        "project_aliases": "(SELECT user_id, '' AS scope, project FROM project_aliases) AS aliases",
    }
    return [
        f"SELECT DISTINCT scope, {column} FROM {sources.get(table, table)} WHERE {condition} AND {column} != ''"
        for table, column in columns_of(*lists)
    ]
