# Every setting, at its default. camer never reads this copy: put the lines that you change in your own
# config file (`camer config` shows where), or use `camer config set NAME VALUE`.
# Each is also a variable: CAMER_MODEL, CAMER_MEMORY_TOP_K. Keys come only from the providers' own variables.

# Who answers, as litellm names it (openai/gpt-5.4-mini, ollama/llama3.2), or embedded. Unset, a first chat asks.
model: null
# Send requests to a server of your own, such as http://localhost:8080/v1.
api_base: null
# Give the model standing instructions on tone or role.
system: null
# Lower it for steadier answers. Unset leaves it to the provider.
temperature: null
# Set it for a model that litellm does not know, or to give Ollama more than 8192 tokens.
context_window: null
# Cap the length of a reply. Unset leaves it to the provider; the embedded model stops at 1024.
max_reply_tokens: null
# Add or correct prices, in dollars for a million tokens: {my-model: {input: 0.5, output: 2, cached: 0.1}}
prices: {}

# Raise it for long tasks. A step is one reply of the model.
max_steps: 50
# Stop a command, or a whole chat, before it spends more dollars than this.
max_cost: null
# Raise it for a flaky provider. Only rate limits, server errors and empty replies are tried again.
retries: 3
# Raise it for a model that thinks for more seconds than this without sending anything.
stall_timeout: 120
# Raise it if one whole reply can take more seconds than this.
reply_timeout: 900

# Name fewer tools to save the tokens of their schemas. Unset offers all, or none to the embedded model.
tools: null

# Keep the store elsewhere. A relative path starts from the config file's folder.
store: null
# Let several people share one store without seeing each other.
user: default
# Keep a project's memories apart.
scope: null
# Raise it to resend more of the session word for word, at that cost on every call.
recent_tokens: 1000
# Choose paper for the published method, exactly.
preset: adaptive

# These are the adaptive preset's values. One that you set overrides either preset.
memory:
  # Use any sentence-transformers model, by name or folder. A store keeps to the one it was made with.
  embedding_model: sentence-transformers/all-MiniLM-L6-v2
  # Choose reference to run MiniLM and KeyBERT on torch: the same results, and a start many seconds slower.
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
  # Raise it so that fewer than 50 activations make a memory long-term.
  migration_step: 0.02
  # Raise it to send more memories by weight times cosine.
  top_k: 5
