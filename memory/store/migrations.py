"""The schema, as numbered steps. A released step never changes: add the next one.

A word in braces is a field of `Dialect`, which each engine fills in. SQLite keeps the text, comments and all.
"""

_V1 = """
CREATE TABLE meta (key {text} PRIMARY KEY, value {text} NOT NULL);

CREATE TABLE users (
    id {identity},
    name {text} NOT NULL UNIQUE,
    clock {integer} NOT NULL DEFAULT 0,
    history_tokens {integer} NOT NULL DEFAULT 0,  -- running total of exchanges.tokens
    salt {blob} NOT NULL,                         -- for the digests of turns
    removals {integer} NOT NULL DEFAULT 0         -- tells other processes that their vector cache is stale
);

CREATE TABLE sessions (
    id {identity},
    user_id {integer} NOT NULL REFERENCES users,
    scope {text} NOT NULL,
    name {text} NOT NULL,
    kind {text} NOT NULL,
    history_tokens {integer} NOT NULL DEFAULT 0,
    UNIQUE (user_id, scope, name)
);

CREATE TABLE exchanges (
    id {lasting_identity},
    session_id {integer} NOT NULL REFERENCES sessions ON DELETE CASCADE,
    status {text} NOT NULL,
    tokens {integer} NOT NULL DEFAULT 0,          -- what resending it would cost
    to_remember {integer} NOT NULL DEFAULT 0      -- closed, but its memories are not written yet
);
CREATE INDEX exchanges_by_session ON exchanges (session_id);
CREATE INDEX exchanges_to_remember ON exchanges (id) WHERE to_remember = 1;

CREATE TABLE turns (
    id {lasting_identity},
    exchange_id {integer} NOT NULL REFERENCES exchanges ON DELETE CASCADE,
    role {text} NOT NULL,
    text {text} NOT NULL,
    source {text},                                -- the file or the tool call that the text came from
    at {text} NOT NULL,
    digest {blob} NOT NULL                        -- of the role and the text
);
CREATE INDEX turns_by_exchange ON turns (exchange_id);
CREATE INDEX turns_by_digest ON turns (digest, at);

-- What an import must not bring back.
CREATE TABLE forgotten (digest {blob} PRIMARY KEY){without_rowid};

CREATE TABLE memories (
    id {lasting_identity},
    user_id {integer} NOT NULL REFERENCES users,
    scope {text} NOT NULL,
    speaker {text} NOT NULL,
    at {text} NOT NULL,
    session {text},
    ref {text},
    source {text},
    fingerprint {blob} NOT NULL,
    pinned {integer} NOT NULL DEFAULT 0,
    previous {integer} REFERENCES memories ON DELETE SET NULL,  -- what was said just before, in its session
    origin {integer},                             -- the first passage, if this is a later one of a long text
    answers {integer} NOT NULL,                   -- it is a short answer to `previous`
    question_share {real} NOT NULL,
    personal {integer} NOT NULL,                  -- its speaker states something about themselves
    importance {real} NOT NULL,                   -- its base value
    archived {integer} NOT NULL DEFAULT 0,
    superseded_by {integer} REFERENCES memories ON DELETE SET NULL,
    place {text},                                 -- in a task's tree: 7/0/2 is a subtask of a subtask of task 7
    keywords {text} NOT NULL,                     -- keywords and terms are separated by tabs: with spaces, two
    terms {text} NOT NULL,                        -- of them could spell a forgotten phrase
    summary {text},
    text {text} NOT NULL,
    UNIQUE (user_id, scope, fingerprint)
);
CREATE INDEX memories_by_previous ON memories (previous) WHERE previous IS NOT NULL;
CREATE INDEX memories_pinned ON memories (user_id, scope, pinned) WHERE pinned = 1;
CREATE INDEX memories_active ON memories (user_id, scope, archived) WHERE archived = 0;
CREATE INDEX memories_by_successor ON memories (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX memories_by_place ON memories (place) WHERE place IS NOT NULL;

-- Each time a memory was said. It lives for as long as one of them does.
CREATE TABLE mentions (
    id {lasting_identity},
    memory_id {integer} NOT NULL REFERENCES memories ON DELETE CASCADE,
    user_id {integer} NOT NULL,
    scope {text} NOT NULL,
    session {text} NOT NULL,
    turn_id {integer} REFERENCES turns ON DELETE SET NULL,
    at {text} NOT NULL,
    UNIQUE (memory_id, turn_id)
);
CREATE INDEX mentions_by_turn ON mentions (turn_id) WHERE turn_id IS NOT NULL;
CREATE INDEX mentions_by_session ON mentions (user_id, scope, session, id);
CREATE INDEX mentions_in_order ON mentions (user_id, scope, id);

-- The keyword registry. Like a memory's, a weight is as of `turn`, and fades on read.
CREATE TABLE keywords (
    user_id {integer} NOT NULL,
    scope {text} NOT NULL,
    keyword {text} NOT NULL,
    weight {real} NOT NULL,
    uses {integer} NOT NULL,
    turn {integer} NOT NULL,
    PRIMARY KEY (user_id, scope, keyword)
){without_rowid};

-- How far upkeep has got.
CREATE TABLE upkeep (
    user_id {integer} NOT NULL,
    scope {text} NOT NULL,
    counted {integer} NOT NULL DEFAULT 0,         -- the last mention that the registry has taken in
    reviewed {integer} NOT NULL DEFAULT 0,        -- the last memory that the chat model has seen
    turn {integer} NOT NULL DEFAULT 0,
    version {integer} NOT NULL DEFAULT 0,         -- of the registry
    PRIMARY KEY (user_id, scope)
);

CREATE TABLE terms (
    id {identity},
    user_id {integer} NOT NULL,
    scope {text} NOT NULL,
    term {text} NOT NULL,
    memories {integer} NOT NULL,
    UNIQUE (user_id, scope, term)
);
CREATE TABLE postings (
    term_id {integer} NOT NULL,
    memory_id {integer} NOT NULL,
    PRIMARY KEY (term_id, memory_id)
){without_rowid};

-- Running totals, so that no query adds up a history.
CREATE TABLE tallies (
    user_id {integer} NOT NULL,
    scope {text} NOT NULL,
    speaker {text} NOT NULL,
    memories {integer} NOT NULL,
    terms {integer} NOT NULL,
    vector_sum {blob} NOT NULL,                   -- little-endian float64
    PRIMARY KEY (user_id, scope, speaker)
);

-- The day that a memory was said on, and the days that it mentions, as ordinals.
CREATE TABLE dates (
    memory_id {integer} NOT NULL REFERENCES memories ON DELETE CASCADE,
    mentioned {integer} NOT NULL,
    first_day {integer} NOT NULL,
    last_day {integer} NOT NULL,
    user_id {integer} NOT NULL,                   -- after the key's columns, or SQLite 3.40's check calls it NULL
    PRIMARY KEY (memory_id, mentioned, first_day, last_day)
){without_rowid};
CREATE INDEX dates_by_day ON dates (user_id, mentioned, first_day, last_day);

-- Narrow and apart from the vectors, because every turn updates some of these rows.
CREATE TABLE weights (
    memory_id {integer} PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    weight {real} NOT NULL DEFAULT 1,
    gamma {real} NOT NULL,
    turn {integer} NOT NULL,
    activations {integer} NOT NULL DEFAULT 0,
    long_term {integer} NOT NULL DEFAULT 0,
    born {integer} NOT NULL                       -- the turn that it was first stored on
);

CREATE TABLE vectors (
    memory_id {integer} PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    user_id {integer} NOT NULL,
    scope {text} NOT NULL,
    vector {vector} NOT NULL                        -- little-endian float32
);
CREATE INDEX vectors_by_user ON vectors (user_id, memory_id, scope);

-- The vectors of another model, until there is one for every memory.
CREATE TABLE staged_vectors (
    memory_id {integer} PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    model {text} NOT NULL,
    vector {blob} NOT NULL
);

-- One row for each provider call. It holds no text of a conversation, so it outlives one.
CREATE TABLE ledger (
    id {identity},
    user_id {integer} NOT NULL REFERENCES users,
    scope {text} NOT NULL,
    at {real} NOT NULL,
    session {text} NOT NULL,
    task {text},
    script {text},
    model {text} NOT NULL,
    outcome {text} NOT NULL,
    estimated {integer} NOT NULL,
    prompt_tokens {integer} NOT NULL,
    cached_tokens {integer} NOT NULL,
    completion_tokens {integer} NOT NULL,
    reasoning_tokens {integer} NOT NULL,
    instruction_tokens {integer} NOT NULL,
    tool_tokens {integer} NOT NULL,
    memory_tokens {integer} NOT NULL,
    recent_tokens {integer} NOT NULL,
    message_tokens {integer} NOT NULL,
    upkeep_tokens {integer} NOT NULL,
    full_context_tokens {integer} NOT NULL,
    windowed_context_tokens {integer} NOT NULL,
    session_context_tokens {integer} NOT NULL,
    input_price {real},                           -- dollars for a million tokens
    cached_price {real},
    output_price {real},
    cost_nanodollars {integer}
);
CREATE INDEX ledger_by_time ON ledger (user_id, at);
CREATE INDEX ledger_by_session ON ledger (user_id, session, at);

-- The sums of the calls in `seconds` from `at`. A label that they are not kept apart by is empty.
CREATE TABLE ledger_totals (
    user_id {integer} NOT NULL,
    seconds {integer} NOT NULL,
    at {real} NOT NULL,
    scope {text} NOT NULL,
    model {text} NOT NULL DEFAULT '',
    script {text} NOT NULL DEFAULT '',
    session {text} NOT NULL DEFAULT '',
    task {text} NOT NULL DEFAULT '',
    calls {integer} NOT NULL,
    priced {integer} NOT NULL,
    estimated {integer} NOT NULL,
    cost_nanodollars {integer} NOT NULL,
    prompt_tokens {integer} NOT NULL,
    cached_tokens {integer} NOT NULL,
    completion_tokens {integer} NOT NULL,
    reasoning_tokens {integer} NOT NULL,
    instruction_tokens {integer} NOT NULL,
    tool_tokens {integer} NOT NULL,
    memory_tokens {integer} NOT NULL,
    recent_tokens {integer} NOT NULL,
    message_tokens {integer} NOT NULL,
    upkeep_tokens {integer} NOT NULL,
    full_context_tokens {integer} NOT NULL,
    windowed_context_tokens {integer} NOT NULL,
    session_context_tokens {integer} NOT NULL,
    replies_cost {real} NOT NULL,
    full_cost {real} NOT NULL,
    cached_cost {real} NOT NULL,
    windowed_cost {real} NOT NULL,
    session_cost {real} NOT NULL,
    PRIMARY KEY (user_id, seconds, at, scope, model, script, session, task)
){without_rowid};

CREATE TABLE tasks (
    id {lasting_identity},
    user_id {integer} NOT NULL REFERENCES users,
    scope {text} NOT NULL,
    turn_id {integer} NOT NULL UNIQUE REFERENCES turns ON DELETE CASCADE,
    status {text} NOT NULL DEFAULT 'open',
    folder {text} NOT NULL,
    goals {text} NOT NULL
);
CREATE INDEX tasks_by_user ON tasks (user_id, scope, id);

CREATE TABLE variables (
    user_id {integer} NOT NULL REFERENCES users,
    scope {text} NOT NULL,
    script {text} NOT NULL,
    name {text} NOT NULL,
    value {text} NOT NULL,
    PRIMARY KEY (user_id, scope, script, name)
);

CREATE TABLE inputs (
    id {identity},
    user_id {integer} NOT NULL REFERENCES users,
    scope {text} NOT NULL,
    text {text} NOT NULL
);
CREATE INDEX inputs_by_user ON inputs (user_id, id);
"""

_V2 = """
-- The ids of the memories that were sent with it, so that each of its calls can be sent the same ones.
ALTER TABLE exchanges ADD COLUMN recalled {text};
-- Why it was set aside, and not remembered.
ALTER TABLE exchanges ADD COLUMN fault {text};
UPDATE exchanges SET to_remember = 1 WHERE status = 'open';

ALTER TABLE ledger ADD COLUMN cache_write_tokens {integer} NOT NULL DEFAULT 0;
ALTER TABLE ledger ADD COLUMN write_price {real};
ALTER TABLE ledger ADD COLUMN project {text};
-- What each baseline would have paid on top of the reply's price, in millionths of a dollar.
ALTER TABLE ledger ADD COLUMN full_cost {real};
ALTER TABLE ledger ADD COLUMN cached_cost {real};
ALTER TABLE ledger ADD COLUMN windowed_cost {real};
ALTER TABLE ledger ADD COLUMN session_cost {real};
ALTER TABLE ledger ADD COLUMN session_cached_cost {real};
-- Earlier calls stay priced as their totals were: with no tiers, and all but the new message as a cache hit.
UPDATE ledger SET
    full_cost = full_context_tokens * input_price,
    cached_cost = (full_context_tokens - message_tokens) * cached_price + message_tokens * input_price,
    windowed_cost = windowed_context_tokens * input_price,
    session_cost = session_context_tokens * input_price,
    session_cached_cost = (session_context_tokens - message_tokens) * cached_price + message_tokens * input_price;

ALTER TABLE ledger_totals ADD COLUMN cache_write_tokens {integer} NOT NULL DEFAULT 0;
ALTER TABLE ledger_totals ADD COLUMN session_cached_cost {real} NOT NULL DEFAULT 0;
UPDATE ledger_totals SET session_cached_cost = (
    SELECT coalesce(sum(session_cached_cost), 0) FROM ledger
    WHERE user_id = ledger_totals.user_id AND at >= ledger_totals.at AND at < ledger_totals.at + 3600
        AND scope = ledger_totals.scope AND model = ledger_totals.model AND coalesce(script, '') = ledger_totals.script
) WHERE seconds = 3600;
UPDATE ledger_totals SET session_cached_cost = (
    SELECT coalesce(sum(session_cached_cost), 0) FROM ledger
    WHERE user_id = ledger_totals.user_id AND at >= ledger_totals.at AND at < ledger_totals.at + 86400
        AND scope = ledger_totals.scope AND session = ledger_totals.session AND coalesce(task, '') = ledger_totals.task
) WHERE seconds = 86400;

-- The pictures and PDFs that a turn came with, as a model is shown them.
CREATE TABLE media (
    id {lasting_identity},
    turn_id {integer} NOT NULL REFERENCES turns ON DELETE CASCADE,
    mime_type {text} NOT NULL,
    tokens {integer} NOT NULL,
    pages {integer} NOT NULL,
    has_text {integer} NOT NULL,
    content {blob} NOT NULL
);
CREATE INDEX media_by_turn ON media (turn_id);

-- The most that each call under way may cost, so that processes which share a monthly budget leave room for it.
CREATE TABLE reservations (
    user_id {integer} NOT NULL,
    name {text} NOT NULL,
    nanodollars {integer} NOT NULL,
    expires {real} NOT NULL,
    PRIMARY KEY (user_id, name)
);

-- The sentences of the user's that are rules or part of their profile, by their place in a memory's text.
CREATE TABLE standing (
    id {lasting_identity},
    mention_id {integer} NOT NULL REFERENCES mentions ON DELETE CASCADE,
    memory_id {integer} NOT NULL,
    user_id {integer} NOT NULL,
    scope {text} NOT NULL,
    kind {text} NOT NULL,                         -- rule, revocation, or a facet of the profile
    start {integer} NOT NULL,
    stop {integer} NOT NULL,
    project {text} NOT NULL,                      -- empty if it holds everywhere
    state {text} NOT NULL,
    at {real} NOT NULL
);
CREATE INDEX standing_by_kind ON standing (user_id, scope, kind, project, at, id);
CREATE INDEX standing_by_mention ON standing (mention_id);
CREATE INDEX standing_by_memory ON standing (memory_id);
-- The project that its rules are limited to, if it is a coding agent's.
ALTER TABLE sessions ADD COLUMN rules_in {text};
-- Where it was said: a repository's or a folder's path. A memory that was said in several has none.
ALTER TABLE exchanges ADD COLUMN project {text};
ALTER TABLE memories ADD COLUMN project {text};
CREATE INDEX memories_by_project ON memories (user_id, project, at) WHERE project IS NOT NULL;

-- For listing memories a page at a time.
CREATE INDEX memories_in_order ON memories (user_id, scope, id);
CREATE INDEX memories_by_time ON memories (user_id, scope, at, id);
CREATE INDEX memories_by_speaker ON memories (user_id, scope, speaker, at, id);
CREATE INDEX weights_long_term ON weights (memory_id) WHERE long_term = 1;

-- The ids that a coding agent's session has had, by a digest of its name.
CREATE TABLE in_view (
    context {blob} PRIMARY KEY,
    memories {text} NOT NULL,
    turns {text} NOT NULL,
    at {real} NOT NULL
);
-- As `recalled`, with the ids of rows of `standing`.
ALTER TABLE exchanges ADD COLUMN standing {text};
-- The memories up to this one are older than `standing`, and are looked through on first use.
ALTER TABLE users ADD COLUMN unread_through {integer} NOT NULL DEFAULT 0;
UPDATE users SET unread_through = (SELECT coalesce(max(id), 0) FROM memories WHERE user_id = users.id);

DROP INDEX vectors_by_user;
CREATE INDEX vectors_by_scope ON vectors (user_id, scope, memory_id);
-- Short codes of the older vectors, which only SQLite fills. Numbers are little-endian.
CREATE TABLE vector_blocks (
    user_id {integer} NOT NULL,
    scope {text} NOT NULL,
    first_id {integer} NOT NULL,
    last_id {integer} NOT NULL,
    ids {blob} NOT NULL,                          -- int64
    mean {blob} NOT NULL,                         -- float32
    scales {blob} NOT NULL,                       -- float32
    signs {blob} NOT NULL,                        -- 64 bits of each vector in turn, then the next 64
    PRIMARY KEY (user_id, scope, last_id)
);

-- How to write again what the proxy put before a message. It holds no text.
CREATE TABLE additions (
    id {lasting_identity},
    session_id {integer} NOT NULL REFERENCES sessions ON DELETE CASCADE,
    place {blob} NOT NULL,                        -- a digest of the user's messages up to this one
    recipe {text} NOT NULL
);
CREATE INDEX additions_by_place ON additions (place);
CREATE INDEX additions_by_session ON additions (session_id);
-- Digests of a model's thinking, and of the additions that it had read. They outlast what is forgotten.
CREATE TABLE thoughts (digest {blob} PRIMARY KEY, additions {blob} NOT NULL){without_rowid};

-- The salts of the stores that a user moved from, for the hashes in `forgotten` that came along.
CREATE TABLE former_salts (
    user_id {integer} NOT NULL REFERENCES users,
    salt {blob} NOT NULL,
    PRIMARY KEY (user_id, salt)
);
CREATE INDEX memories_by_document ON memories (user_id, scope, source) WHERE speaker = 'document';
"""

_V3 = """
-- Identities that hold across stores. They are derived, so that two stores with the same history agree on them.
ALTER TABLE turns ADD COLUMN uid {text} NOT NULL DEFAULT '';
ALTER TABLE exchanges ADD COLUMN uid {text} NOT NULL DEFAULT '';
ALTER TABLE memories ADD COLUMN uid {text} NOT NULL DEFAULT '';
ALTER TABLE mentions ADD COLUMN uid {text} NOT NULL DEFAULT '';
-- It has had more than one occasion.
ALTER TABLE memories ADD COLUMN repeated {integer} NOT NULL DEFAULT 0;
-- The way that it came in, and who may get it: chats, project or agents.
ALTER TABLE exchanges ADD COLUMN door {text} NOT NULL DEFAULT '';
ALTER TABLE exchanges ADD COLUMN client {text};
ALTER TABLE exchanges ADD COLUMN reach {text} NOT NULL DEFAULT 'chats';
ALTER TABLE mentions ADD COLUMN door {text} NOT NULL DEFAULT '';
ALTER TABLE mentions ADD COLUMN client {text};
ALTER TABLE mentions ADD COLUMN reach {text} NOT NULL DEFAULT 'chats';
ALTER TABLE mentions ADD COLUMN project {text};

-- Hooks, and imports of coding agents' transcripts, named their sessions for the client.
UPDATE exchanges SET door = CASE WHEN status = 'imported' THEN 'import' ELSE 'hook' END, reach = 'agents',
    client = CASE substr(name, 1, 6) WHEN 'claude' THEN 'claude-code' WHEN 'codex-' THEN 'codex' ELSE 'gemini' END
FROM sessions WHERE sessions.id = session_id AND (
    kind IN ('claude-code', 'codex', 'gemini') OR (kind = 'import' AND rules_in IS NOT NULL AND (
        substr(name, 1, 12) = 'claude-code-' OR substr(name, 1, 6) = 'codex-' OR substr(name, 1, 7) = 'gemini-'))
) AND (status = 'imported' OR tokens = 0);  -- an `ask` in such a session has tokens
UPDATE mentions SET door = exchanges.door, client = exchanges.client, reach = exchanges.reach,
    project = exchanges.project
FROM turns JOIN exchanges ON exchanges.id = exchange_id WHERE turns.id = turn_id;
UPDATE mentions SET uid = md5(said || CASE WHEN nth > 1 THEN ' ' || nth ELSE '' END) FROM (
    SELECT id, said, row_number() OVER (PARTITION BY user_id, said ORDER BY id) AS nth FROM (
        SELECT mentions.id, mentions.user_id, 'occasion ' || encode(fingerprint, 'hex') || ' ' || mentions.scope
            || ' ' || mentions.session || ' ' || mentions.at AS said
        FROM mentions JOIN memories ON memories.id = memory_id) AS described
) AS numbered WHERE numbered.id = mentions.id;
UPDATE turns SET uid = CASE WHEN nth > 1 THEN md5(said || ' ' || nth) ELSE said END FROM (
    SELECT id, said, row_number() OVER (PARTITION BY user_id, said ORDER BY id) AS nth FROM (
        SELECT turns.id, user_id, md5('turn ' || scope || ' ' || role || ' ' || at || ' ' || text) AS said
        FROM turns JOIN exchanges ON exchanges.id = exchange_id JOIN sessions ON sessions.id = session_id) AS described
) AS numbered WHERE numbered.id = turns.id;
UPDATE exchanges SET uid = coalesce(
    (SELECT md5('exchange ' || uid) FROM turns WHERE exchange_id = exchanges.id ORDER BY id LIMIT 1), '');
CREATE INDEX mentions_by_uid ON mentions (uid);
CREATE INDEX turns_by_uid ON turns (uid);
CREATE INDEX exchanges_by_uid ON exchanges (uid);
UPDATE memories SET uid = md5('memory ' || encode(salt, 'hex') || memories.id || encode(fingerprint, 'hex')),
    repeated = CASE WHEN (SELECT count(*) FROM mentions WHERE memory_id = memories.id) > 1 THEN 1 ELSE 0 END
FROM users WHERE users.id = user_id;
CREATE INDEX memories_repeated ON memories (user_id, scope, at, id) WHERE repeated = 1;
CREATE INDEX mentions_for_agents ON mentions (user_id, scope, reach, project, memory_id) WHERE reach != 'chats';

-- Hashes of each project's paths, its origin and the like. See memory/base/git.py.
CREATE TABLE project_aliases (
    id {lasting_identity},
    user_id {integer} NOT NULL REFERENCES users,
    alias {text} NOT NULL,
    project {text} NOT NULL,
    is_path {integer} NOT NULL,
    UNIQUE (user_id, alias)
);

-- What the reader made of a memory, as chances, and its version then. Until one is read, it counts as private.
ALTER TABLE memories DROP COLUMN personal;
ALTER TABLE memories ADD COLUMN lasting {real} NOT NULL DEFAULT 0;
ALTER TABLE memories ADD COLUMN steering {real} NOT NULL DEFAULT 0;
ALTER TABLE memories ADD COLUMN sensitive {real} NOT NULL DEFAULT 0;
ALTER TABLE memories ADD COLUMN reader {integer} NOT NULL DEFAULT 0;
CREATE INDEX memories_by_reader ON memories (user_id, reader, id);
ALTER TABLE users DROP COLUMN unread_through;
ALTER TABLE mentions ADD COLUMN private {integer} NOT NULL DEFAULT 1;
ALTER TABLE standing ADD COLUMN privacy {text} NOT NULL DEFAULT 'unread';
ALTER TABLE standing ADD COLUMN uid {text} NOT NULL DEFAULT '';
-- For a revocation, the uids of the rules that it ends. For an entry, that of an earlier one that it may replace.
ALTER TABLE standing ADD COLUMN ends {text};
ALTER TABLE standing ADD COLUMN due {integer};  -- a day's ordinal
ALTER TABLE standing ADD COLUMN chance {real} NOT NULL DEFAULT 1;
-- The last row of `standing` that the user has been told of, and whether they know that the profile is sent.
ALTER TABLE users ADD COLUMN announced {integer} NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN told_of_profile {integer} NOT NULL DEFAULT 0;
UPDATE users SET announced = (SELECT coalesce(max(id), 0) FROM standing);
-- The ids of the entries at the start of its prompts.
ALTER TABLE sessions ADD COLUMN profile {text};
-- Hashes of the worktree and the branch in which a coding agent last worked.
ALTER TABLE sessions ADD COLUMN worktree {text};
ALTER TABLE sessions ADD COLUMN branch {text};
UPDATE standing SET uid = md5('entry ' || mentions.uid || kind || start),
    kind = CASE WHEN kind IN ('rule', 'revocation') THEN kind
                WHEN kind IN ('allergy', 'health') THEN 'safety' ELSE 'fact' END
FROM mentions WHERE mentions.id = mention_id;

-- For syncing. See memory/store/changes.py.
ALTER TABLE users ADD COLUMN syncs {integer} NOT NULL DEFAULT 0;
ALTER TABLE memories ADD COLUMN pin_stamp {integer} NOT NULL DEFAULT 0;
ALTER TABLE memories ADD COLUMN succession_stamp {integer} NOT NULL DEFAULT 0;
ALTER TABLE standing ADD COLUMN state_stamp {integer} NOT NULL DEFAULT 0;
ALTER TABLE standing ADD COLUMN due_stamp {integer} NOT NULL DEFAULT 0;
ALTER TABLE standing ADD COLUMN privacy_stamp {integer} NOT NULL DEFAULT 0;
CREATE TABLE erased (
    id {lasting_identity},
    user_id {integer} NOT NULL REFERENCES users,
    uid {text} NOT NULL,
    UNIQUE (user_id, uid)
);
CREATE TABLE changes (
    id {lasting_identity},
    user_id {integer} NOT NULL,
    kind {text} NOT NULL,                         -- the row's table
    row_id {integer} NOT NULL,
    token {text} NOT NULL DEFAULT ''              -- of the sync that brought it
);
CREATE TABLE syncs (
    id {lasting_identity},
    user_id {integer} NOT NULL REFERENCES users,
    token {text} NOT NULL,                        -- the other store has the same one
    narrowing {text} NOT NULL,                    -- a hash
    peer {text} NOT NULL,
    changes_through {integer} NOT NULL,
    erased_through {integer} NOT NULL,
    at {real} NOT NULL
);
-- Repositories that are paused on one of the user's machines.
CREATE TABLE pauses (
    user_id {integer} NOT NULL REFERENCES users,
    alias {text} NOT NULL,
    is_paused {integer} NOT NULL,
    stamp {integer} NOT NULL,
    PRIMARY KEY (user_id, alias)
);

-- What it would take to send a memory, and all of a user's. For those stored before, that is estimated.
ALTER TABLE memories ADD COLUMN tokens {integer} NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN memory_tokens {integer} NOT NULL DEFAULT 0;
UPDATE memories SET tokens = length(text) / 4;
UPDATE users SET memory_tokens = (SELECT coalesce(sum(tokens), 0) FROM memories WHERE user_id = users.id);
-- One row for each time that a hook or an MCP tool gave another program memories.
CREATE TABLE supplied (
    id {identity},
    user_id {integer} NOT NULL REFERENCES users,
    scope {text} NOT NULL,
    at {real} NOT NULL,
    door {text} NOT NULL,
    client {text},
    project {text},
    tokens {integer} NOT NULL
);
CREATE INDEX supplied_by_time ON supplied (user_id, at);
"""

MIGRATIONS = (_V1, _V2, _V3)
