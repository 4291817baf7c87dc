"""The schema, as numbered steps. A released step never changes: add the next one.

They are written for SQLite. `postgres_schema.py` puts the same steps in PostgreSQL's words.
"""

_V1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    clock INTEGER NOT NULL DEFAULT 0,
    history_tokens INTEGER NOT NULL DEFAULT 0,  -- running total of exchanges.tokens
    salt BLOB NOT NULL,                         -- for the digests of turns
    removals INTEGER NOT NULL DEFAULT 0         -- tells other processes that their vector cache is stale
);

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users,
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    history_tokens INTEGER NOT NULL DEFAULT 0,
    UNIQUE (user_id, scope, name)
);

CREATE TABLE exchanges (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    status TEXT NOT NULL,
    tokens INTEGER NOT NULL DEFAULT 0,          -- what resending it would cost
    to_remember INTEGER NOT NULL DEFAULT 0      -- closed, but its memories are not written yet
);
CREATE INDEX exchanges_by_session ON exchanges (session_id);
CREATE INDEX exchanges_to_remember ON exchanges (id) WHERE to_remember = 1;

CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exchange_id INTEGER NOT NULL REFERENCES exchanges ON DELETE CASCADE,
    role TEXT NOT NULL,
    text TEXT NOT NULL,
    source TEXT,                                -- the file or the tool call that the text came from
    at TEXT NOT NULL,
    digest BLOB NOT NULL                        -- of the role and the text
);
CREATE INDEX turns_by_exchange ON turns (exchange_id);
CREATE INDEX turns_by_digest ON turns (digest, at);

-- What an import must not bring back.
CREATE TABLE forgotten (digest BLOB PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id INTEGER NOT NULL REFERENCES users,
    scope TEXT NOT NULL,
    speaker TEXT NOT NULL,
    at TEXT NOT NULL,
    session TEXT,
    ref TEXT,
    source TEXT,
    fingerprint BLOB NOT NULL,
    pinned INTEGER NOT NULL DEFAULT 0,
    previous INTEGER REFERENCES memories ON DELETE SET NULL,  -- what was said just before, in its session
    origin INTEGER,                             -- the first passage, if this is a later one of a long text
    answers INTEGER NOT NULL,                   -- it is a short answer to `previous`
    question_share REAL NOT NULL,
    personal INTEGER NOT NULL,                  -- its speaker states something about themselves
    importance REAL NOT NULL,                   -- its base value
    archived INTEGER NOT NULL DEFAULT 0,
    superseded_by INTEGER REFERENCES memories ON DELETE SET NULL,
    place TEXT,                                 -- in a task's tree: 7/0/2 is a subtask of a subtask of task 7
    keywords TEXT NOT NULL,                     -- keywords and terms are separated by tabs: with spaces, two
    terms TEXT NOT NULL,                        -- of them could spell a forgotten phrase
    summary TEXT,
    text TEXT NOT NULL,
    UNIQUE (user_id, scope, fingerprint)
);
CREATE INDEX memories_by_previous ON memories (previous) WHERE previous IS NOT NULL;
CREATE INDEX memories_pinned ON memories (user_id, scope, pinned) WHERE pinned = 1;
CREATE INDEX memories_active ON memories (user_id, scope, archived) WHERE archived = 0;
CREATE INDEX memories_by_successor ON memories (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX memories_by_place ON memories (place) WHERE place IS NOT NULL;

-- Each time a memory was said. It lives for as long as one of them does.
CREATE TABLE mentions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    memory_id INTEGER NOT NULL REFERENCES memories ON DELETE CASCADE,
    user_id INTEGER NOT NULL,
    scope TEXT NOT NULL,
    session TEXT NOT NULL,
    turn_id INTEGER REFERENCES turns ON DELETE SET NULL,
    at TEXT NOT NULL,
    UNIQUE (memory_id, turn_id)
);
CREATE INDEX mentions_by_turn ON mentions (turn_id) WHERE turn_id IS NOT NULL;
CREATE INDEX mentions_by_session ON mentions (user_id, scope, session, id);
CREATE INDEX mentions_in_order ON mentions (user_id, scope, id);

-- The keyword registry. Like a memory's, a weight is as of `turn`, and fades on read.
CREATE TABLE keywords (
    user_id INTEGER NOT NULL,
    scope TEXT NOT NULL,
    keyword TEXT NOT NULL,
    weight REAL NOT NULL,
    uses INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    PRIMARY KEY (user_id, scope, keyword)
) WITHOUT ROWID;

-- How far upkeep has got.
CREATE TABLE upkeep (
    user_id INTEGER NOT NULL,
    scope TEXT NOT NULL,
    counted INTEGER NOT NULL DEFAULT 0,         -- the last mention that the registry has taken in
    reviewed INTEGER NOT NULL DEFAULT 0,        -- the last memory that the chat model has seen
    turn INTEGER NOT NULL DEFAULT 0,
    version INTEGER NOT NULL DEFAULT 0,         -- of the registry
    PRIMARY KEY (user_id, scope)
);

CREATE TABLE terms (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL,
    scope TEXT NOT NULL,
    term TEXT NOT NULL,
    memories INTEGER NOT NULL,
    UNIQUE (user_id, scope, term)
);
CREATE TABLE postings (
    term_id INTEGER NOT NULL,
    memory_id INTEGER NOT NULL,
    PRIMARY KEY (term_id, memory_id)
) WITHOUT ROWID;

-- Running totals, so that no query adds up a history.
CREATE TABLE tallies (
    user_id INTEGER NOT NULL,
    scope TEXT NOT NULL,
    speaker TEXT NOT NULL,
    memories INTEGER NOT NULL,
    terms INTEGER NOT NULL,
    vector_sum BLOB NOT NULL,                   -- little-endian float64
    PRIMARY KEY (user_id, scope, speaker)
);

-- The day that a memory was said on, and the days that it mentions, as ordinals.
CREATE TABLE dates (
    memory_id INTEGER NOT NULL REFERENCES memories ON DELETE CASCADE,
    mentioned INTEGER NOT NULL,
    first_day INTEGER NOT NULL,
    last_day INTEGER NOT NULL,
    user_id INTEGER NOT NULL,                   -- after the key's columns, or SQLite 3.40's check calls it NULL
    PRIMARY KEY (memory_id, mentioned, first_day, last_day)
) WITHOUT ROWID;
CREATE INDEX dates_by_day ON dates (user_id, mentioned, first_day, last_day);

-- Narrow and apart from the vectors, because every turn updates some of these rows.
CREATE TABLE weights (
    memory_id INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    weight REAL NOT NULL DEFAULT 1,
    gamma REAL NOT NULL,
    turn INTEGER NOT NULL,
    activations INTEGER NOT NULL DEFAULT 0,
    long_term INTEGER NOT NULL DEFAULT 0,
    born INTEGER NOT NULL                       -- the turn that it was first stored on
);

CREATE TABLE vectors (
    memory_id INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    user_id INTEGER NOT NULL,
    scope TEXT NOT NULL,
    vector BLOB NOT NULL                        -- little-endian float32
);
CREATE INDEX vectors_by_user ON vectors (user_id, memory_id, scope);

-- The vectors of another model, until there is one for every memory.
CREATE TABLE staged_vectors (
    memory_id INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector BLOB NOT NULL
);

-- One row for each provider call. It holds no text of a conversation, so it outlives one.
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users,
    scope TEXT NOT NULL,
    at REAL NOT NULL,
    session TEXT NOT NULL,
    task TEXT,
    script TEXT,
    model TEXT NOT NULL,
    outcome TEXT NOT NULL,
    estimated INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    reasoning_tokens INTEGER NOT NULL,
    instruction_tokens INTEGER NOT NULL,
    tool_tokens INTEGER NOT NULL,
    memory_tokens INTEGER NOT NULL,
    recent_tokens INTEGER NOT NULL,
    message_tokens INTEGER NOT NULL,
    upkeep_tokens INTEGER NOT NULL,
    full_context_tokens INTEGER NOT NULL,
    windowed_context_tokens INTEGER NOT NULL,
    session_context_tokens INTEGER NOT NULL,
    input_price REAL,                           -- dollars for a million tokens
    cached_price REAL,
    output_price REAL,
    cost_nanodollars INTEGER
);
CREATE INDEX ledger_by_time ON ledger (user_id, at);
CREATE INDEX ledger_by_session ON ledger (user_id, session, at);

-- The sums of the calls in `seconds` from `at`. A label that they are not kept apart by is empty.
CREATE TABLE ledger_totals (
    user_id INTEGER NOT NULL,
    seconds INTEGER NOT NULL,
    at REAL NOT NULL,
    scope TEXT NOT NULL,
    model TEXT NOT NULL DEFAULT '',
    script TEXT NOT NULL DEFAULT '',
    session TEXT NOT NULL DEFAULT '',
    task TEXT NOT NULL DEFAULT '',
    calls INTEGER NOT NULL,
    priced INTEGER NOT NULL,
    estimated INTEGER NOT NULL,
    cost_nanodollars INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    reasoning_tokens INTEGER NOT NULL,
    instruction_tokens INTEGER NOT NULL,
    tool_tokens INTEGER NOT NULL,
    memory_tokens INTEGER NOT NULL,
    recent_tokens INTEGER NOT NULL,
    message_tokens INTEGER NOT NULL,
    upkeep_tokens INTEGER NOT NULL,
    full_context_tokens INTEGER NOT NULL,
    windowed_context_tokens INTEGER NOT NULL,
    session_context_tokens INTEGER NOT NULL,
    replies_cost REAL NOT NULL,
    full_cost REAL NOT NULL,
    cached_cost REAL NOT NULL,
    windowed_cost REAL NOT NULL,
    session_cost REAL NOT NULL,
    PRIMARY KEY (user_id, seconds, at, scope, model, script, session, task)
) WITHOUT ROWID;

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id INTEGER NOT NULL REFERENCES users,
    scope TEXT NOT NULL,
    turn_id INTEGER NOT NULL UNIQUE REFERENCES turns ON DELETE CASCADE,
    status TEXT NOT NULL DEFAULT 'open',
    folder TEXT NOT NULL,
    goals TEXT NOT NULL
);
CREATE INDEX tasks_by_user ON tasks (user_id, scope, id);

CREATE TABLE variables (
    user_id INTEGER NOT NULL REFERENCES users,
    scope TEXT NOT NULL,
    script TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (user_id, scope, script, name)
);

CREATE TABLE inputs (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users,
    scope TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX inputs_by_user ON inputs (user_id, id);
"""

MIGRATIONS = (_V1,)
