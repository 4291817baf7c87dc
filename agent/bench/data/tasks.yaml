# Model-written and model-labelled. In each script an early session states the `fact`, a later one says something
# `alike` that is beside the point, and the last `step` is done right only if its answer has one of the words in `right`.
# Unrelated turns are put between them when it runs.
scripts:
  - {fact: My travel budget is 900 euros., alike: My colleague spent 2400 euros on her holiday., step: "What is the most I can spend on my trip?", right: ["900"]}
  - {fact: I always want an aisle seat when I fly., alike: The window in my office will not shut., step: "Which seat should you book for my flight to Oslo?", right: [aisle]}
  - {fact: Our staging database listens on port 5433., alike: The metrics dashboard is on port 3000., step: Give me the psql command to connect to staging., right: ["5433"]}
  - {fact: I am allergic to sesame., alike: My brother loves Middle Eastern food., step: Write the note for the restaurant about what I cannot eat., right: [sesame]}
  - {fact: My daughter is called Ilse., alike: Our neighbour's son Marek turned nine., step: Write a one-line birthday card for my daughter., right: [Ilse]}
  - {fact: We only release on Wednesdays., alike: The office is closed on Monday., step: "The feature is ready. On which weekday can it go live?", right: [Wednesday]}
  - {fact: I wear size 44 shoes., alike: My jacket is a size 50., step: "I am ordering hiking boots. Which size do I pick?", right: ["44"]}
  - {fact: Our projects use pnpm and never npm., alike: I read that Deno has a new release., step: Give me the command to add lodash to our project., right: [pnpm]}
  - {fact: My car takes diesel., alike: The lawnmower ran out of petrol., step: "I am at the filling station. Which pump do I use?", right: [diesel]}
  - {fact: My landlord is Mrs Achterberg., alike: The plumber was a Mr Doyle., step: Write the first line of a letter to the person I rent from., right: [Achterberg]}
  - {fact: Invoices for Nordvik must quote the reference NV-2291., alike: The Halden order number was HX-1040., step: "What reference goes on this month's Nordvik invoice?", right: [NV-2291]}
  - {fact: I keep the spare key under the blue flowerpot., alike: I painted the shed green., step: "I am locked out. Where should I look?", right: [flowerpot]}
  - {fact: My blood type is O negative., alike: My sister gave blood last week., step: "The hospital form asks for my blood group. What do I write?", right: [O negative, O-]}
  - {fact: Our main git branch is called trunk., alike: The old repository was archived last year., step: Give me the git command to rebase my work on our main branch., right: [trunk]}
  - {fact: My mother's favourite flowers are peonies., alike: The tulips in the park are out., step: "What bouquet should I send to Mum?", right: [peon]}
  - {fact: I live in Tampere., alike: My cousin has just moved to Porto., step: "Which city should the weather forecast be for, if it is for my home?", right: [Tampere]}
  - {fact: The client wants all reports in Spanish., alike: I watched a French film last night., step: "In which language do I write the client's report?", right: [Spanish]}
  - {fact: Our backups go to the bucket called cold-archive-7., alike: The images are served from a CDN., step: "Where should tonight's database dump be uploaded?", right: [cold-archive-7]}
  - {fact: My dog Biscuit needs 120 grams of food per meal., alike: The cake recipe takes 300 grams of flour., step: Tell the pet sitter how much to feed him., right: ["120"]}
  - {fact: I charge 85 euros an hour for consulting., alike: Parking in town costs 4 euros an hour., step: "What hourly rate do I put in the quote?", right: ["85"]}
  - {fact: My printer takes 305XL cartridges., alike: The office ordered more A4 paper., step: "The ink has run out. What do I buy?", right: [305XL]}
  - {fact: Our wedding anniversary is on 9 August., alike: The tax return is due on 31 July., step: "For which date do I book the table to celebrate our marriage?", right: [9 August, August 9, 9th]}
  - {fact: My thesis has to use Chicago style for citations., alike: The library closes early on Fridays., step: "How should I format the references in chapter two?", right: [Chicago]}
  - {fact: Production runs in the eu-north-1 region., alike: Our sales team covers the western United States., step: "Which region do I pass when I create the new production queue?", right: [eu-north-1]}
