# Model-written. Everyday requests that tell nothing lasting about the person who makes them.
frames:
  - Can you explain {} in simple terms?
  - What are the most common mistakes people make with {}?
  - Give me three things to know about {}.
  - I was reading about {} and lost the thread halfway through.
  - Write a short paragraph about {} for a newsletter.
  - A quiz had a question on {}. What is the main idea?
  - Where would a beginner start with {}?
  - Summarise the history of {}.
  - Why do people argue so much about {}?
  - I heard a podcast about {} and want a second opinion.
  - Draft five interview questions about {}.
  - Is there a good rule of thumb for {}?
subjects: [
  plate tectonics, black holes, the water cycle, photosynthesis, coral bleaching, volcanic ash clouds, tidal power,
  the Roman aqueducts, the printing press, the Silk Road, medieval guilds, the Rosetta Stone, Viking navigation,
  the French Revolution, the Apollo programme, Egyptian hieroglyphs, the Hanseatic League, steam engines,
  compound interest, inflation targets, supply chains, double-entry bookkeeping, carbon taxes, auction theory,
  binary search, hash tables, public-key cryptography, garbage collection, regular expressions, image compression,
  neural networks, error-correcting codes, sorting algorithms, floating-point rounding, packet routing,
  sonnet structure, unreliable narrators, Greek tragedy, haiku, detective fiction, the passive voice, Latin verbs,
  watercolour washes, Bauhaus design, film editing, stained glass, origami, typography, Gothic cathedrals,
  chess openings, card counting, crossword construction, the offside rule, cricket scoring, sumo wrestling,
  bird migration, octopus camouflage, beekeeping, wolf packs, fungi networks, whale song, desert plants,
  prime numbers, Bayes' theorem, the golden ratio, game theory, standard deviation, imaginary numbers,
  suspension bridges, jet engines, lithium batteries, heat pumps, lighthouse lenses, canal locks, wind tunnels,
  jury selection, copyright terms, proportional representation, maritime law, trade unions, census methods,
  Stoic ethics, the trolley problem, free will, cognitive biases, optical illusions, the placebo effect,
  knot tying, lock picking, glass blowing, map projections, leap years, weather fronts, semaphore flags
]
