# A job that spans days. Run one session at a time against the same store:
#   camer run standup.yaml --store standup.db --session log --var today="Fixed the login timeout."
#   camer run standup.yaml --store standup.db --session report --yes
name: standup
vars:
  today: Fixed the login timeout, and started on the invoice export.
sessions:
  - name: log
    steps:
      - say: "Work log for today: {{ today }} Acknowledge it in one line."
  - name: report
    steps:
      - say: From my work log, what did I get done lately? Give a bullet for each item.
        save_as: summary
        expect: {recalled: [Work log]}
      - task: "Write this to standup.md under the heading 'Done':\n\n{{ summary }}"
        allow: [write_file]
        expect: {file_contains: {standup.md: Done}}
