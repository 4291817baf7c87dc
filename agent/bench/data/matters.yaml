# Model-written. Each of a dozen matters gets one fact of the same kind, and then only one keeps coming up.
# No kind is a deadline, since open items are sent by date and not by weight.
matters:
  - the grant application
  - the kitchen renovation
  - the tax return
  - the conference paper
  - the passport renewal
  - the website redesign
  - the school enrolment
  - the insurance claim
  - the wedding album
  - the security audit
  - the garden fence
  - the client proposal
kinds:
  - fact: The contact for {matter} has extension {number}.
    question: What was the extension again?
  - fact: The budget for {matter} is {number}00 euros.
    question: What was the budget?
  - fact: Files for {matter} go in drawer {number}.
    question: Which drawer do the files go in?
  - fact: The next meeting on {matter} is in room {number}.
    question: Remind me which room the meeting is in.
mentions:
  - Help me get further with {matter}.
  - I spent two hours on {matter} today.
  - Draft a short note on how {matter} is going.
  - I am worried that {matter} is slipping.
  - What should I tackle next for {matter}?
  - Got some feedback on {matter}, mostly good.
  - Make a checklist for finishing {matter}.
  - Still stuck on the last part of {matter}.
