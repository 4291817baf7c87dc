# Model-written. A small grammar for as much chat as a benchmark needs. {name}, {number} and {ticket} are made up anew.
user:
  - I {did} the {thing} with {name} {when}, and it was {quality}.
  - "{name} says that the {thing} in {place} costs {number} euros."
  - Can you explain {subject} and how it relates to {subject}?
  - My {person} {name} lives in {place} and works on {subject}.
  - What should I do about the {thing}? It has been {quality} since I {did} it {when}.
  - "{ticket} is about the {system}, which {failure} {when}."
  - I prefer a {quality} {thing} to a {quality} {thing}.
  - Remind me what {name} decided about the {system}.
  - Our {system} {failure} after we {did} the {system}. Where do I start?
  - I am going to {place} with my {person} for {number} days, and we need a {thing}.
  - Write a short note to {name} about the {thing} that I {did} {when}.
  - How does the {system} compare with the {system} for {number} users?
assistant:
  - The first thing to check is whether the {system} {failure} before anyone {did} the {system}.
  - A {quality} {thing} usually lasts about {number} weeks, so there is no hurry.
  - Most introductions to {subject} begin with {subject}, because the one builds on the other.
  - In {place} you can expect to pay around {number} euros for a {thing}.
  - If {name} has already {did} the {thing}, it is worth asking how {quality} it turned out.
  - One common mistake is to treat {subject} as if it were {subject}.
  - I would keep the {system} as it is for now, and look at the {system} next.
  - You could also ask your {person}, who may know someone in {place}.
  - The trade-off is that a {quality} {system} takes more work than a {quality} one.
  - To sum up, start with the {thing}, note what changes, and decide after {number} days.
did: [bought, repaired, sold, cleaned, moved, tested, replaced, measured, ordered, painted, upgraded, borrowed, inspected, returned, rebuilt, photographed, insured, packed, restarted, reviewed]
when: [yesterday, last week, this morning, in March, two years ago, on Friday, before lunch, during the storm, at the weekend, a while back, over the summer]
quality: [cheap, noisy, reliable, slow, heavy, quiet, fragile, simple, expensive, sturdy, awkward, fast, tidy, damp, bright, narrow, spacious, modern, worn, flexible]
person: [sister, manager, neighbour, friend, uncle, colleague, dentist, daughter, landlord, coach, accountant, cousin, teacher, grandmother]
failure: [timed out, ran out of memory, returned stale data, crashed, dropped connections, filled the disk, rejected valid input, slowed down, lost messages, logged a warning]
place: [Lisbon, Oslo, Kyoto, Nairobi, Denver, Krakow, Lima, Perth, Ghent, Seoul, Cork, Tunis, Quebec, Porto, Hanoi, Basel, Leeds, Austin, Riga, Pune, Accra, Malmo, Naples, Bogota]
thing: [
  bicycle, laptop, sofa, tent, camera, boiler, guitar, mattress, kettle, ladder, printer, suitcase, fridge, kayak, desk, lamp,
  drill, jacket, piano, router, stroller, telescope, carpet, oven, helmet, monitor, wardrobe, scooter, blender, fence,
  aquarium, projector, hammock, dishwasher, keyboard, trailer, greenhouse, backpack, mirror, sewing machine, heater, van
]
system: [
  billing service, search index, login page, message queue, load balancer, build pipeline, cache, mobile app, scheduler,
  payment gateway, data warehouse, mail server, API gateway, backup job, dashboard, image resizer, firewall, test suite,
  checkout flow, reporting database, VPN, recommendation model, admin panel, webhook handler
]
