# A reconstruction of CAMeR-Bench, whose own data is not published. Model-written and model-labelled.
# Each query is labelled with the memory of its topic that it needs, counted from 1. Words such as python, stock, run,
# scale, train, bed, root and branch are traps: they mean one thing in one topic, and another in the next.
backend:
  memories:
    - Our backend is a Python service built on FastAPI.
    - The production database is PostgreSQL 15 with two read replicas.
    - Every feature branch must pass the test suite before it is merged.
    - We deploy with Docker containers on Kubernetes every Tuesday.
    - Redis caches the API responses for five minutes.
    - The nightly billing job runs in Celery at two in the morning.
    - The root cause of last month's outage was an exhausted connection pool.
    - API clients authenticate with tokens that expire after one hour.
    - We scale the workers up when the queue passes a thousand messages.
    - Bugs and exceptions are reported to Sentry, and the logs go to Grafana.
  queries:
    - [Which web framework does our Python service use?, 1]
    - [How do I add a new endpoint to the FastAPI backend?, 1]
    - [Should we upgrade the Python version of the backend?, 1]
    - [What is a good way to validate request bodies in our service?, 1]
    - [Which version of PostgreSQL is in production?, 2]
    - [Can the reporting queries go to a read replica?, 2]
    - [How do I add an index without locking the production database?, 2]
    - [What is the safest way to back up our database?, 2]
    - [What has to happen before I merge my branch?, 3]
    - [The test suite is slow. How can we speed it up?, 3]
    - [Can I merge a hotfix with a failing test?, 3]
    - [How should we name feature branches?, 3]
    - [On which day do we deploy?, 4]
    - [How can I make our Docker image smaller?, 4]
    - [A Kubernetes pod keeps restarting after the release. Where do I look?, 4]
    - [How do we roll back a bad deployment?, 4]
    - [How long are API responses cached?, 5]
    - [Users see stale data. Could it be Redis?, 5]
    - [How do I invalidate the cache after an update?, 5]
    - [Is Redis using too much memory?, 5]
    - [When does the billing job run?, 6]
    - [A Celery task failed last night. How do I retry it?, 6]
    - [How do I keep the nightly job from charging anyone twice?, 6]
    - [What caused the last outage?, 7]
    - [How large should the connection pool be?, 7]
    - [Help me write the post-mortem for the incident., 7]
    - [We are seeing connection timeouts again. Any ideas?, 7]
    - [How long is an API token valid?, 8]
    - [A client gets a 401 after an hour. Why?, 8]
    - [Should we add refresh tokens to our authentication?, 8]
    - [When do we add more workers?, 9]
    - [The message queue is backing up. What should we do?, 9]
    - [How should the service scale for the holiday traffic?, 9]
    - [Where do I find the stack trace of a production bug?, 10]
    - [How do I set up an alert in Grafana?, 10]
    - [Sentry is too noisy. How do I filter exceptions?, 10]
    - [Where are the logs of the API?, 10]
running:
  memories:
    - I am training for the Rotterdam marathon in April.
    - My goal is to finish the race in under four hours.
    - I do my long run every Sunday morning along the river.
    - My left knee aches after about fifteen kilometres.
    - I run in Brooks Ghost shoes, size 43.
    - On Wednesdays I train intervals on the track with my club.
    - I take an energy gel every forty minutes on long runs.
    - My easy pace is six minutes per kilometre.
    - I go to bed at ten on the night before a hard workout.
    - My best half marathon time is one hour and fifty-two minutes.
  queries:
    - [Which marathon am I training for?, 1]
    - [How should I taper before the marathon?, 1]
    - [What weather should I expect on race day in Rotterdam?, 1]
    - [What is my target time for the race?, 2]
    - [Which splits do I need to finish under four hours?, 2]
    - [How far should this Sunday's long run be?, 3]
    - [Can I move my long run to Saturday?, 3]
    - [What can I do about my knee pain?, 4]
    - [Which exercises strengthen a runner's knees?, 4]
    - [Should I see a physiotherapist about the ache?, 4]
    - [When should I replace my running shoes?, 5]
    - [What shoe size do I order?, 5]
    - [Suggest an interval session for the track., 6]
    - [On which day do I train with the club?, 6]
    - [How many gels do I need for the marathon?, 7]
    - [Energy gels upset my stomach. What else works?, 7]
    - [How fast should my easy runs be?, 8]
    - [Is my pace too quick for recovery days?, 8]
    - [How much sleep do I need before a workout?, 9]
    - [When should I be in bed tonight if I run hard tomorrow?, 9]
    - [What does my half marathon time predict for the full distance?, 10]
    - [Could I beat my personal best in the half?, 10]
cooking:
  memories:
    - I make chicken stock from leftover bones every weekend.
    - My sourdough starter is fed with rye flour once a day.
    - I am allergic to shellfish, so I never cook with prawns.
    - I weigh baking ingredients on a digital kitchen scale.
    - My favourite dish to cook is mushroom risotto.
    - Our oven runs about twenty degrees too hot.
    - I roast root vegetables with thyme and olive oil.
    - My cast iron pan is seasoned with flaxseed oil.
    - On weeknights dinner has to be ready in thirty minutes.
    - My partner dislikes very spicy food.
  queries:
    - [How long should I simmer the stock?, 1]
    - [What soup can I make with my chicken stock?, 1]
    - [Why is my sourdough starter not rising?, 2]
    - [Which flour do I feed the starter?, 2]
    - [Can I make paella with my allergy?, 3]
    - [Is oyster sauce safe for me?, 3]
    - [Give me a cake recipe in grams for my scale., 4]
    - [What wine goes with my favourite dish?, 5]
    - [How do I make risotto creamier?, 5]
    - [What should I set the oven to for bread?, 6]
    - [Which vegetables roast well together?, 7]
    - [How do I clean my cast iron pan?, 8]
    - [Suggest a quick dinner for tonight., 9]
    - [What can I cook on a Tuesday in half an hour?, 9]
    - [Which curry would my partner enjoy?, 10]
investing:
  memories:
    - Most of my savings are in a global stock index fund.
    - I invest 400 euros on the first of each month.
    - I keep six months of expenses in an emergency account.
    - A fifth of my portfolio is in government bonds.
    - I plan to retire at sixty.
    - My mortgage rate is fixed at three percent until 2031.
    - I rebalance the portfolio once a year in January.
    - My bank closed its local branch, so I use an online broker.
    - I avoid crypto and hedge funds because they are too risky for me.
    - My dividends are reinvested automatically for growth.
  queries:
    - [Should I sell my stock fund while the market is falling?, 1]
    - [How diversified is my index fund?, 1]
    - [How much do I invest each month?, 2]
    - [Is my emergency fund large enough?, 3]
    - [What share of my portfolio is in bonds?, 4]
    - [Am I saving enough to retire on time?, 5]
    - [Should I pay off the mortgage early?, 6]
    - [When do I next rebalance?, 7]
    - [Are my broker's fees too high?, 8]
    - [A friend says I should buy Bitcoin. Should I?, 9]
japan:
  memories:
    - We fly to Tokyo on the third of October for two weeks.
    - I bought a rail pass for the bullet train to Kyoto.
    - Our hotel in Kyoto is a ryokan with futon beds.
    - The budget for the Japan trip is 5000 euros.
    - I want to visit the moss garden and the bamboo grove.
    - My passport expires next June.
    - We booked a sushi class near the fish market.
    - I always ask for a window seat on long flights.
    - We will hike part of the Nakasendo trail.
  queries:
    - [When do we fly to Tokyo?, 1]
    - [What should I pack for Japan in October?, 1]
    - [Does my rail pass cover the train to Kyoto?, 2]
    - [What is the etiquette at our ryokan?, 3]
    - [How much can we spend each day on the trip?, 4]
    - [Which sights did I want to see?, 5]
    - [Is my passport valid long enough?, 6]
    - [Which seat should I pick for the flight?, 8]
guitar:
  memories:
    - I play a Fender Telecaster through a small valve amplifier.
    - I practise the pentatonic scale for ten minutes a day.
    - My guitar teacher comes on Thursday evenings.
    - Barre chords with the root on the fifth string are hard for me.
    - Our band rehearses in a garage and plays blues covers.
    - I change my guitar strings every two months.
    - I keep the metronome at ninety beats per minute for fast runs.
    - Our first gig is at a pub in December.
    - I record each track on my laptop with a cheap microphone.
  queries:
    - [Which pedal would suit my guitar and amplifier?, 1]
    - [Which scale should I practise next?, 2]
    - [How do I get better at barre chords?, 4]
    - [Suggest a blues song for the band., 5]
    - [How do I calm my nerves before the gig?, 8]
snake:
  memories:
    - My pet is a ball python called Noodle.
    - The snake eats one thawed mouse every ten days.
    - The warm side of the terrarium stays at thirty-one degrees.
    - Noodle sheds her scales about every six weeks.
    - The terrarium has a bed of coconut fibre and a climbing branch.
    - Our reptile vet is in the next town.
    - I mist the enclosure to keep the humidity at sixty percent.
    - My neighbour looks after the python when I travel.
    - Noodle weighed 1200 grams at her last check.
  queries:
    - [How often do I feed my python?, 2]
    - [Is the terrarium warm enough?, 3]
    - [My snake's shed came off in pieces. Why?, 4]
garden:
  memories:
    - I grow tomatoes in two raised beds behind the house.
    - The apple tree needs a dead branch pruned in winter.
    - Root rot killed my lavender last spring.
    - Bugs keep eating the leaves of my roses.
    - The compost heap is turned once a month.
    - Our soil is heavy clay and drains badly.
    - I train the clematis up a wooden trellis.
    - The hedge along the road is beech.
    - I sow runner beans in the greenhouse in April.
  queries: []
