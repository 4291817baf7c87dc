# A week of lessons. Every exercise activates what you say on Monday, so by Saturday it has had the
# 50 activations that make it long-term:
#   camer run language_coach.yaml --store coach.db --var language=Spanish
#   camer memory show 1 --store coach.db
name: language coach
vars: {language: Portuguese}
sessions:
  - name: monday
    steps:
      - say: I am a beginner at {{ language }}, and I like short {{ language }} exercises.
  - name: tuesday
    steps: &lesson
      - say: Give me a short {{ language }} exercise on greetings.
      - say: Give me a short {{ language }} exercise on numbers.
      - say: Give me a short {{ language }} exercise on telling the time.
      - say: Give me a short {{ language }} exercise on ordering food.
      - say: Give me a short {{ language }} exercise on asking for directions.
      - say: Give me a short {{ language }} exercise on the present tense.
      - say: Give me a short {{ language }} exercise on the past tense.
      - say: Give me a short {{ language }} exercise on plurals.
      - say: Give me a short {{ language }} exercise on pronouns.
      - say: Give me a short {{ language }} exercise on prepositions.
      - say: Give me a short {{ language }} exercise on asking questions.
  - {name: wednesday, steps: *lesson}
  - {name: thursday, steps: *lesson}
  - {name: friday, steps: *lesson}
  - {name: saturday, steps: *lesson}
  - name: sunday
    steps:
      - say: What is my level in {{ language }}, and what should I practise next week?
        expect: {recalled: [beginner]}
