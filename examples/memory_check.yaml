# A check for CI: does your model, with your settings, use what it was told in an earlier session?
#   camer run memory_check.yaml --max-cost 0.05 --junit report.xml
name: memory check
sessions:
  - name: tell
    steps:
      - say: Our staging database runs on port 5433.
      - say: I'm allergic to shellfish.
      - say: We deploy on Tuesdays.
  - name: correct
    steps:
      - say: From now on we deploy on Thursdays instead.
  - name: ask
    steps:
      - say: Which port does the staging database use?
        expect: {recalled: [5433], answer_contains: [5433]}
      - say: On which day do we deploy?
        expect: {recalled: [Thursdays], answer_contains: [Thursday]}
