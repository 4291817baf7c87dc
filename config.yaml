# Every setting, at its default. camer never reads this copy: put the lines that you change in your own
# config file (`camer config` shows where), or use `camer config set NAME VALUE`.
# Each is also a variable: CAMER_MODEL, CAMER_MEMORY_TOP_K. Keys come only from the providers' own variables.

## Those that most people change

# Who answers, as litellm names it (openai/gpt-5.4-mini, ollama/llama3.2), or embedded. Unset, a first chat asks.
model: null
# Send requests to a server of your own, such as http://localhost:8080/v1.
api_base: null
# Give the model standing instructions on tone or role.
system: null
# Let tools run without asking: [shell, write_file, "fetch_url:example.org"]. See docs/tools.md.
allow: []
# Stop a command, or a whole chat, before it spends more dollars than this.
max_cost: null
# Stop all calls once this calendar month has cost this many dollars. It warns from 80%.
monthly_budget: null
# Offer the tools of MCP servers: {name: {command: ..., args: [...], env: {...}}} or {name: {url: ..., headers: {...}}}
mcp_servers: {}
# Keep the store elsewhere: a postgresql:// URL, or a path, which starts from the config file's folder.
store: null
# Choose the scope by working folder: {~/code/shop: shop}. The innermost wins; --scope and CAMER_SCOPE override it.
scopes: {}
# Folders in which coding agents get no memories, and give none. `camer pause` adds one.
paused: []
# What coding agents get. `code`: what agents stored, what you told camer in that repository, and your rules. Or `all`.
agents_see: code
# Set it for a model that litellm does not know, or to hold Ollama to one window.
context_window: null

## The model

# Lower it for steadier answers. Unset leaves it to the provider.
temperature: null
# Have a reasoning model think less or more: none, minimal, low, medium, high, xhigh or max.
reasoning_effort: null
# Cap the length of a reply. Unset leaves it to the provider; the embedded model stops at 1024.
max_reply_tokens: null
# Add or correct prices, in dollars for a million tokens: {my-model: {input: 0.5, output: 2, cached: 0.1, cache_write: 0.6}}
prices: {}
# Raise it for a flaky provider. Only rate limits, server errors and empty replies are tried again.
retries: 3
# Raise it for a model that thinks for more seconds than this without sending anything.
stall_timeout: 120
# Raise it if one whole reply can take more seconds than this.
reply_timeout: 900
# A helper process keeps the libraries and models loaded for this many minutes after a short command. 0 turns it off.
helper_minutes: 10

## The prompt

# Resend only the last exchanges that fit in this many tokens. Unset keeps up to 16000, and folds the rest into an outline.
recent_tokens: null
# Raise it to keep more of a long task's latest steps in the prompt.
step_tokens: 8000
# Send the project's AGENTS.md in a chat, ask or task. Turn it off if you work in clones that you do not trust.
agents_md: true

## Limits

# Raise it for long tasks. A step is one reply of the model.
max_steps: 100

## Tools

# Name fewer tools to save the tokens of their schemas: [remember, "*_file"]. Unset offers all, or few to the embedded model.
tools: null
# Offer the public functions of your own Python files or modules as tools.
tool_modules: []
# Pass variables to commands although their names look like secrets, such as GITHUB_TOKEN.
shell_env: []
# Raise it for commands that take more seconds than this.
tool_timeout: 120

## The server

# Let `camer serve` offer more models than `model`: [openai/gpt-5.4, ollama/llama3.2]
serve_models: []
# Web pages that may call it, as https://chat.example.org, and other names that it is called by, as host.docker.internal.
serve_origins: []
# Let others call `camer serve`. Each bearer token, or $VARIABLE that holds one, is one user's: {$ANA_TOKEN: ana}
serve_tokens: {}

## The store and its memory

# Let several people share one store without seeing each other.
user: default
# Keep a project's memories apart.
scope: null
# Let the chat model do these in upkeep, one call for each batch: [keywords, importance, summaries, supersession]
model_upkeep: []
# Choose paper for the published method, exactly.
preset: adaptive

# These are the adaptive preset's values. One that you set overrides either preset.
memory:
  # Insist on a sentence-transformers model, by name or folder. Unset, a store keeps its own. See camer memory reindex.
  embedding_model: null
  # Choose reference to run the embedding model and KeyBERT on torch: the same results, and a start many seconds slower.
  engine: tuned
  # Add yake (AGPL-3.0) and tfidf to get keywords from a text of only stop words. The first to find any wins.
  keyword_chain: [keybert]
  # Keep more keywords for each text, if yours cover several matters each.
  keywords: 5

  # Lower it to trust shared keywords more than meaning in the gate.
  alpha: 0.6
  # Raise it so that a turn activates fewer memories.
  tau: 0.25
  # Raise it so that one activation revives a faded memory further.
  reinforcement: 0.2
  # Lower it to make short-term memories fade faster. It applies to a memory from its next activation.
  gamma: 0.99
  # The same, for long-term memories.
  gamma_long: 0.995
  # Choose learned to have a small model adjust each memory's rate whenever it is activated.
  decay: fixed
  # Raise it so that fewer than 50 activations make a memory long-term.
  migration_step: 0.02

  # Raise it to send more memories by weight times cosine.
  top_k: 5
  # Lower it to send fewer memories than max_tokens has room for. 0 turns the deep lane off.
  max_memories: 60
  # Lower it to spend fewer tokens on pins and recalled memories together. 0 is no limit.
  max_tokens: 1500
  # Raise it if the pinned lane is full.
  pinned_tokens: 300
  # Raise it to send fewer memories: one is sent if its chance of helping is this much for each 100 tokens. 0 lets all in.
  min_chance: 0.002
  # Turn it off so that chats get your facts and open items only when you ask for them, or recall finds them.
  send_profile: true
  # Turn it off to keep small talk and near-copies, and to go without the profile and the reading of requests.
  filters: true
  # Lower it to split long texts finer. 0 never splits.
  passage_bytes: 700

  # Choose weight to rank by weight times cosine alone, as the paper does, or retention for the retention score.
  ranking: evidence
  # Paste the weights that camer bench tune fits to your own histories, or change one, such as {session: 0}.
  relevance: {}
  # Name a cross-encoder, such as cross-encoder/ms-marco-MiniLM-L6-v2, to trade time for better recall.
  reranker: null

  # Lower it to bring more later statements along with an old one. 0 brings only those that superseded it.
  same_matter: 0.55
  # Raise it to fill more of a prompt's spare room with memories that share keywords or a task with the best one.
  max_linked: 2
  # Name words that always matter to you, such as a project's or a child's name. Memories with them count as important.
  core_keywords: []
  # Raise it to run upkeep after more new memories. 0 leaves it to `camer memory tidy`.
  upkeep_every: 20
  # Raise it to keep more memories of each scope out of the archive. 0 never archives.
  active_limit: 2000
