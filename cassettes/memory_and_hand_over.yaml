reyn_cassette: 2
recorded_with: 0.1.0
date: '2027-01-04'
turns:
- agent: default
  user: Hi, I'm Noor and I live in Porto
  reply: 'Noted: The user''s name is Noor. The user lives in Porto.'
  files:
    .reyn/memory/MEMORY.md: |
      # Memory Index

      - [Home](user_home.md) — The user lives in Porto.
      - [Name](user_name.md) — The user's name is Noor.
    .reyn/memory/user_home.md: |
      ---
      name: Home
      description: The user lives in Porto.
      type: user
      saved: '2027-01-04'
      ---

      The user lives in Porto.
    .reyn/memory/user_name.md: |
      ---
      name: Name
      description: The user's name is Noor.
      type: user
      saved: '2027-01-04'
      ---

      The user's name is Noor.
  calls:
  - call: 1
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"introduces themselves and their location","kind":"personal fact"}'
    input_tokens: 1348
    output_tokens: 14
    temperature: 0
    max_tokens: 700
    messages:
    - system: |-
        You sort the messages that a user sends to an assistant. Say in English what the user does, then give its kind:
        - small talk: greets me; thanks me; says how they feel today
        - general question: asks about the world, a rule or a price; asks for advice; wants a text written, reworded or translated; reports a problem
        - personal question: asks for their own number, date or password, whatever they need it for; asks what they own, like or did; asks about their family or past; asks if I remember one of these
        - personal fact: introduces themselves; tells me about their life; shares a preference, a trait or a condition; says that one of these has changed
        - all notes: asks what I know about them
        - forget: wants something about them erased or kept private
        - file: wants a file or list made, read, changed or deleted; wants a text put in a file; asks what a file says; asks which files I have
        - outside task: wants me to send, buy, book, switch or run something
    - user: 'Message: "whats my horse called again"'
    - assistant: '{"meaning":"asks for their horse''s name","kind":"personal question"}'
    - user: 'Message: "hello, Jorik here, i weld for a living"'
    - assistant: '{"meaning":"introduces themselves and their job","kind":"personal fact"}'
    - user: |-
        Before: "im 44", and you replied "Noted: The user is 44."
        Message: "i always forget, why is the sky blue"
    - assistant: '{"meaning":"asks why the sky is blue","kind":"general question"}'
    - user: 'Message: "mon ancien numéro ne te regarde plus"'
    - assistant: '{"meaning":"wants their old number erased","kind":"forget"}'
    - user: 'Message: "the bank wants my tax id, go"'
    - assistant: '{"meaning":"asks for their tax id","kind":"personal question"}'
    - user: 'Message: "how long does my bread file say to bake"'
    - assistant: '{"meaning":"asks what a file says about baking","kind":"file"}'
    - user: 'Message: "set an alarm for 6"'
    - assistant: '{"meaning":"wants an alarm set","kind":"outside task"}'
    - user: 'Message: "Could you keep in mind that my husband is Emeka?"'
    - assistant: '{"meaning":"tells me their husband''s name","kind":"personal fact"}'
    - user: 'Message: "remind me where i did my degree"'
    - assistant: '{"meaning":"asks where they studied","kind":"personal question"}'
    - user: 'Message: "write me a short toast for a wedding"'
    - assistant: '{"meaning":"asks for a wedding toast","kind":"general question"}'
    - user: |-
        Before: "where do i live", and you replied "In Bruges."
        Message: "no, Ghent"
    - assistant: '{"meaning":"corrects their home town","kind":"personal fact"}'
    - user: |-
        Before: "open list.txt", and you replied "Pens and glue."
        Message: "cross out the last one"
    - assistant: '{"meaning":"wants a line removed from a file","kind":"file"}'
    - user: 'Message: "ugh so tired, never mind"'
    - assistant: '{"meaning":"says they feel tired","kind":"small talk"}'
    - user: |-
        Before: "cómo se llama mi tío", and you replied "Emeka."
        Message: "y mi tía?"
    - assistant: '{"meaning":"asks for their aunt''s name","kind":"personal question"}'
    - user: 'Message: "my card got declined twice"'
    - assistant: '{"meaning":"reports a problem with a payment","kind":"general question"}'
    - user: 'Message: "bin day is Friday from now on, update that"'
    - assistant: '{"meaning":"corrects their bin day","kind":"personal fact"}'
    - user: |-
        Before: "i owe Tam 40 quid", and you replied "Noted: The user owes Tam 40 pounds."
        Message: "hm no, i take that back"
    - assistant: '{"meaning":"wants their debt erased","kind":"forget"}'
    - user: 'Message: "you know which pizza i like, yeah?"'
    - assistant: '{"meaning":"asks for their favourite pizza","kind":"personal question"}'
    - user: 'Message: "a haiku about snow, as snow.txt pls"'
    - assistant: '{"meaning":"wants a haiku saved in a file","kind":"file"}'
    - user: |-
        Before: "wie alt bin ich", and you replied "44."
        Message: "schick Bea bitte Blumen"
    - assistant: '{"meaning":"wants flowers sent","kind":"outside task"}'
    - user: 'Message: "at the door and the gate code has escaped me"'
    - assistant: '{"meaning":"asks for their gate code","kind":"personal question"}'
    - user: 'Message: "what do goats eat, mine looks bored"'
    - assistant: '{"meaning":"asks what goats eat","kind":"general question"}'
    - user: |-
        Before: "thanks", and you replied "Any time!"
        Message: "what did i score in chemistry, need to show off"
    - assistant: '{"meaning":"asks for their chemistry score","kind":"personal question"}'
    - user: 'Message: "how much can i claim for mileage"'
    - assistant: '{"meaning":"asks about the rule for mileage","kind":"general question"}'
    - user: 'Message: "Hi, I''m Noor and I live in Porto"'
    schema: '{"type":"object","properties":{"meaning":{"type":"string","minLength":1,"maxLength":120},"kind":{"type":"string","enum":["general question","outside task","personal fact","small talk","personal question","all notes","forget","file"]}},"required":["meaning","kind"],"additionalProperties":false}'
  - call: 2
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"facts":[{"about":"Name","fact":"The user''s name is Noor."},{"about":"Home","fact":"The user lives in Porto."}]}'
    input_tokens: 569
    output_tokens: 31
    temperature: 0
    max_tokens: 700
    messages:
    - system: List each lasting fact that the user's message states, as a short English sentence. Of a correction, give only what is right. Keep names and numbers exactly. A question states none. Add nothing, and take no fact from what was said before.
    - user: 'Message: "I work nights as a welder btw"'
    - assistant: '{"facts":[{"about":"Job","fact":"The user works nights as a welder."}]}'
    - user: 'Message: "bin in Ulm geboren spiele Geige und habe zwei Ziegen"'
    - assistant: '{"facts":[{"about":"Birthplace","fact":"The user was born in Ulm."},{"about":"Instrument","fact":"The user plays the violin."},{"about":"Pets","fact":"The user has two goats."}]}'
    - user: |-
        Before: "where do i live", and you replied "In Bruges."
        Message: "no, Ghent"
    - assistant: '{"facts":[{"about":"Home","fact":"The user lives in Ghent."}]}'
    - user: 'Message: "whats that book i said i liked"'
    - assistant: '{"facts":[]}'
    - user: |-
        Before: "im 44", and you replied "Noted: The user is 44."
        Message: "could u note the gate code is 7731 not 7713"
    - assistant: '{"facts":[{"about":"Gate code","fact":"The gate code is 7731."}]}'
    - user: 'Message: "hey there! bit tired today, thanks for asking"'
    - assistant: '{"facts":[]}'
    - user: 'Message: "its Jorik, ive never been a Joris"'
    - assistant: '{"facts":[{"about":"Name","fact":"The user''s name is Jorik."}]}'
    - user: |-
        Before: "whats my pin", and you replied "I don't know."
        Message: "we bought a boat"
    - assistant: '{"facts":[{"about":"Boat","fact":"The user has a boat."}]}'
    - user: 'Message: "moved to Leuven in May and joined Nordbank"'
    - assistant: '{"facts":[{"about":"Home","fact":"The user lives in Leuven."},{"about":"Employer","fact":"The user works at Nordbank."}]}'
    - user: 'Message: "Hi, I''m Noor and I live in Porto"'
    schema: |-
      {"type":"object","properties":{"facts":{"type":"array","items":{"type":"object","properties":{"about":{"type":"string","minLength":1,"maxLength":60},"fact":{"type":"string","minLength":1,"maxLength":400}},"required":["about","fact"],"additionalProperties":false},
      "minItems":0,"maxItems":8}},"required":["facts"],"additionalProperties":false}
- agent: default
  user: moved to Braga last week
  reply: 'Noted: The user now lives in Braga.'
  files:
    .reyn/memory/MEMORY.md: |
      # Memory Index

      - [Home](user_home.md) — The user now lives in Braga.
      - [Name](user_name.md) — The user's name is Noor.
    .reyn/memory/user_home.md: |
      ---
      name: Home
      description: The user now lives in Braga.
      type: user
      saved: '2027-01-04'
      ---

      The user now lives in Braga.
  calls:
  - call: 3
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"updates their location","kind":"personal fact"}'
    input_tokens: 1379
    output_tokens: 10
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 1, messages 1-49
    - user: |-
        Before: "Hi, I'm Noor and I live in Porto", and you replied "Noted: The user's name is Noor. The user lives in Porto."
        Message: "moved to Braga last week"
    schema: as in call 1
  - call: 4
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"facts":[{"about":"Home","fact":"The user now lives in Braga."}]}'
    input_tokens: 600
    output_tokens: 18
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 2, messages 1-19
    - user: |-
        Before: "Hi, I'm Noor and I live in Porto", and you replied "Noted: The user's name is Noor. The user lives in Porto."
        Message: "moved to Braga last week"
    schema: as in call 2
  - call: 5
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"closest":"The user lives in Porto.","it_is":"outdated"}'
    input_tokens: 505
    output_tokens: 12
    temperature: 0.0
    max_tokens: 700
    messages:
    - system: Find the note that is closest to the new fact. It is "outdated" if the new fact corrects it or ends it, so that it is no longer true. Otherwise it is "still true".
    - user: |-
        Notes:
        - The user is 44.
        - The user lives in Bruges.
        Message: "we relocated to Ghent in June"
        New fact: The user relocated to Ghent in June.
    - assistant: '{"closest":"The user lives in Bruges.","it_is":"outdated"}'
    - user: |-
        Notes:
        - The user speaks Welsh.
        - The user is a welder.
        Message: "i speak polish too"
        New fact: The user speaks Polish.
    - assistant: '{"closest":"The user speaks Welsh.","it_is":"still true"}'
    - user: |-
        Notes:
        - The user has a goat.
        - The user works at Brightwell.
        Message: "started at Nordbank today"
        New fact: The user works at Nordbank.
    - assistant: '{"closest":"The user works at Brightwell.","it_is":"outdated"}'
    - user: |-
        Notes:
        - The user's name is Jorik.
        - The user likes plums.
        Message: "my aunt is called Bea"
        New fact: The user's aunt is called Bea.
    - assistant: '{"closest":"The user''s name is Jorik.","it_is":"still true"}'
    - user: |-
        Notes:
        - The gate code is 7713.
        - The user hates fog.
        Message: "typo, gate code 7731"
        New fact: The gate code is 7731.
    - assistant: '{"closest":"The gate code is 7713.","it_is":"outdated"}'
    - user: |-
        Notes:
        - The user has a son called Ivo.
        - The user is 44.
        Message: "our new baby boy is Teo"
        New fact: The user has a son called Teo.
    - assistant: '{"closest":"The user has a son called Ivo.","it_is":"still true"}'
    - user: |-
        Notes:
        - The user lives in Porto.
        Message: "moved to Braga last week"
        New fact: The user now lives in Braga.
    schema: '{"type":"object","properties":{"closest":{"type":"string","enum":["The user lives in Porto."]},"it_is":{"type":"string","enum":["still true","outdated"]}},"required":["closest","it_is"],"additionalProperties":false}'
- agent: default
  user: where do I live?
  reply: 'My notes say: The user now lives in Braga.'
  calls:
  - call: 6
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"asks where they live","kind":"personal question"}'
    input_tokens: 1366
    output_tokens: 11
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 3, messages 1-49
    - user: |-
        Before: "moved to Braga last week", and you replied "Noted: The user now lives in Braga."
        Message: "where do I live?"
    schema: as in call 1
  - call: 7
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"closest":["The user now lives in Braga."],"answer":"Braga"}'
    input_tokens: 633
    output_tokens: 17
    temperature: 0
    max_tokens: 700
    messages:
    - system: Copy the note that is closest to what the user asks. Then give the answer if that note states it, and null if it does not. Never guess.
    - user: |-
        Notes:
        - The user is 44.
        - The user has a horse called Pepper.
        Message: "wie heißt mein Pferd nochmal"
        The user asks for their horse's name.
    - assistant: '{"closest":["The user has a horse called Pepper."],"answer":"Pepper"}'
    - user: |-
        Notes:
        - The user is 44.
        - The user has a horse called Pepper.
        Message: "how old is pepper"
        The user asks for their horse's age.
    - assistant: '{"closest":["The user has a horse called Pepper."],"answer":null}'
    - user: |-
        Notes:
        - The user's uncle is called Emeka.
        - The user works in Ghent.
        Message: "and my aunt?"
        The user asks for their aunt's name.
    - assistant: '{"closest":["The user''s uncle is called Emeka."],"answer":null}'
    - user: |-
        Notes:
        - The user works in Ghent.
        - The user's member number is 5120.
        Message: "¿cuál es mi número de socio?"
        The user asks for their member number.
    - assistant: '{"closest":["The user''s member number is 5120."],"answer":"5120"}'
    - user: |-
        Notes:
        - The user speaks Welsh.
        - The gate code is 7731.
        Message: "pin for my phone??"
        The user asks for their phone's PIN.
    - assistant: '{"closest":["The gate code is 7731."],"answer":null}'
    - user: |-
        Notes:
        - The user speaks Welsh.
        - The user is 44.
        - The user speaks Polish.
        Message: "which languages do i speak"
        The user asks which languages they speak.
    - assistant: '{"closest":["The user speaks Welsh.","The user speaks Polish."],"answer":"Welsh and Polish"}'
    - user: |-
        Notes:
        - The user's uncle is called Emeka.
        - The user works in Ghent.
        Message: "where did i go to school"
        The user asks where they went to school.
    - assistant: '{"closest":["The user works in Ghent."],"answer":null}'
    - user: |-
        Notes:
        - The user's neighbour likes jazz.
        - The user is 44.
        Message: "what music am i into then"
        The user asks what music they like.
    - assistant: '{"closest":["The user''s neighbour likes jazz."],"answer":null}'
    - user: |-
        Notes:
        - The user now lives in Braga.
        - The user's name is Noor.
        Message: "where do I live?"
        The user asks where they live.
    schema: '{"type":"object","properties":{"closest":{"type":"array","items":{"type":"string","enum":["The user now lives in Braga.","The user''s name is Noor."]},"minItems":1,"maxItems":3},"answer":{"anyOf":[{"type":"string","minLength":1,"maxLength":100},{"type":"null"}]}},"required":["closest","answer"],"additionalProperties":false}'
- agent: default
  user: how tall am I?
  reply: I don't know. It is not in my notes.
  calls:
  - call: 8
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"asks their height","kind":"personal question"}'
    input_tokens: 1365
    output_tokens: 10
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 6, messages 1-49
    - user: |-
        Before: "where do I live?", and you replied "My notes say: The user now lives in Braga."
        Message: "how tall am I?"
    schema: as in call 1
  - call: 9
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"closest":["The user now lives in Braga."],"answer":null}'
    input_tokens: 632
    output_tokens: 15
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 7, messages 1-17
    - user: |-
        Notes:
        - The user now lives in Braga.
        - The user's name is Noor.
        Message: "how tall am I?"
        The user asks their height.
    schema: as in call 7
  - call: 10
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"helper":"private"}'
    input_tokens: 671
    output_tokens: 3
    temperature: 0
    max_tokens: 700
    messages:
    - system: Pick the helper whose subject the message is about. If it is about none of them, pick "none".
    - user: |-
        Helpers:
        - pharmacy: Medicines, prescriptions and doses
        - legal: Contracts and disputes
        Message: "can i take ibuprofen with this stuff"
    - assistant: '{"helper":"pharmacy"}'
    - user: |-
        Helpers:
        - pharmacy: Medicines, prescriptions and doses
        - legal: Contracts and disputes
        Message: "who painted the sistine chapel"
    - assistant: '{"helper":"none"}'
    - user: |-
        Helpers:
        - pharmacy: Medicines, prescriptions and doses
        - legal: Contracts and disputes
        Message: "mi casero no me devuelve la fianza, qué hago"
    - assistant: '{"helper":"legal"}'
    - user: |-
        Helpers:
        - send_fax: Sends a fax.
        - documents: our own rules, limits, premises and contacts, such as "The canteen opens at eight."
        Message: "wann macht die Kantine auf?"
    - assistant: '{"helper":"documents"}'
    - user: |-
        Helpers:
        - send_fax: Sends a fax.
        - documents: our own rules, limits, premises and contacts, such as "Faxes cost 1 euro a page."
        Message: "how much do you charge to send a fax"
    - assistant: '{"helper":"documents"}'
    - user: |-
        Helpers:
        - send_fax: Sends a fax.
        - documents: our own rules, limits, premises and contacts, such as "The canteen opens at eight."
        Message: "translate 'the shop opens' into Dutch"
    - assistant: '{"helper":"none"}'
    - user: |-
        Helpers:
        - pharmacy: Medicines, prescriptions and doses
        - legal: Contracts and disputes
        - private: the user's own family, past and belongings
        Message: "when did my uncle retire again"
    - assistant: '{"helper":"private"}'
    - user: |-
        Helpers:
        - get_price: Gives the price of a share.
        - send_fax: Sends a fax.
        - area: Works out the area of a circle.
        Message: "what is the volume of a cube with sides of 3"
    - assistant: '{"helper":"none"}'
    - user: |-
        Helpers:
        - get_price: Gives the price of a share.
        - send_fax: Sends a fax.
        - area: Works out the area of a circle.
        Message: "get this over to Oslo by fax"
    - assistant: '{"helper":"send_fax"}'
    - user: |-
        Helpers:
        - billing: Invoices, refunds, payments
        - engineering: Code, databases, SQL, websites, HTML, CSS
        - travel: Flights, hotels, trips
        - private: the user's own family, past and belongings
        Before: "where do I live?", and you replied "My notes say: The user now lives in Braga."
        Message: "how tall am I?"
    schema: '{"type":"object","properties":{"helper":{"type":"string","enum":["billing","engineering","travel","private","none"]}},"required":["helper"],"additionalProperties":false}'
  - call: 11
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"needs":"their height","it_is":"personal"}'
    input_tokens: 602
    output_tokens: 9
    temperature: 0
    max_tokens: 700
    messages:
    - system: Say in a few English words what the user needs from you. Then say whether that is a detail of their own life, which no stranger could know.
    - user: 'Message: "the hotel is asking for my passport number, help"'
    - assistant: '{"needs":"their passport number","it_is":"personal"}'
    - user: 'Message: "how do i renew my passport"'
    - assistant: '{"needs":"advice on a passport","it_is":"general"}'
    - user: 'Message: "so you know what wine i drink eh"'
    - assistant: '{"needs":"their usual wine","it_is":"personal"}'
    - user: 'Message: "ring my sister and say im late"'
    - assistant: '{"needs":"a phone call","it_is":"general"}'
    - user: |-
        Before: "say hello in Welsh", and you replied "Helo."
        Message: "in Dutch?"
    - assistant: '{"needs":"a translation","it_is":"general"}'
    - user: 'Message: "questionnaire wants my weight, what should i write"'
    - assistant: '{"needs":"their weight","it_is":"personal"}'
    - user: 'Message: "thanks, you remember everything"'
    - assistant: '{"needs":"nothing","it_is":"general"}'
    - user: 'Message: "what should i cook for my kids tonight"'
    - assistant: '{"needs":"a recipe","it_is":"general"}'
    - user: 'Message: "hast du irgendwo meine Kundennummer?"'
    - assistant: '{"needs":"their customer number","it_is":"personal"}'
    - user: |-
        Before: "who wrote Hamlet", and you replied "Shakespeare."
        Message: "and where did he die"
    - assistant: '{"needs":"where Shakespeare died","it_is":"general"}'
    - user: |-
        Before: "who is my dentist", and you replied "Dr Oakes."
        Message: "and where does she live"
    - assistant: '{"needs":"where their dentist lives","it_is":"personal"}'
    - user: 'Message: "my printer keeps jamming"'
    - assistant: '{"needs":"help with a printer","it_is":"general"}'
    - user: 'Message: "what have you got on me"'
    - assistant: '{"needs":"all my notes","it_is":"general"}'
    - user: |-
        Before: "where do I live?", and you replied "My notes say: The user now lives in Braga."
        Message: "how tall am I?"
    schema: '{"type":"object","properties":{"needs":{"type":"string","minLength":1,"maxLength":60},"it_is":{"type":"string","enum":["general","personal"]}},"required":["needs","it_is"],"additionalProperties":false}'
- agent: default
  user: we got a cat
  reply: 'Noted: The user has a cat.'
  files:
    .reyn/memory/MEMORY.md: |
      # Memory Index

      - [Home](user_home.md) — The user now lives in Braga.
      - [Name](user_name.md) — The user's name is Noor.
      - [Pet](user_pet.md) — The user has a cat.
    .reyn/memory/user_pet.md: |
      ---
      name: Pet
      description: The user has a cat.
      type: user
      saved: '2027-01-04'
      ---

      The user has a cat.
  calls:
  - call: 12
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"shares a new fact","kind":"personal fact"}'
    input_tokens: 1365
    output_tokens: 11
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 8, messages 1-49
    - user: |-
        Before: "how tall am I?", and you replied "I don't know. It is not in my notes."
        Message: "we got a cat"
    schema: as in call 1
  - call: 13
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"facts":[{"about":"Pet","fact":"The user has a cat."}]}'
    input_tokens: 586
    output_tokens: 16
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 4, messages 1-19
    - user: |-
        Before: "how tall am I?", and you replied "I don't know. It is not in my notes."
        Message: "we got a cat"
    schema: as in call 2
  - call: 14
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"closest":"The user now lives in Braga.","it_is":"still true"}'
    input_tokens: 512
    output_tokens: 14
    temperature: 0.0
    max_tokens: 700
    messages:
    - same: call 5, messages 1-13
    - user: |-
        Notes:
        - The user now lives in Braga.
        - The user's name is Noor.
        Message: "we got a cat"
        New fact: The user has a cat.
    schema: '{"type":"object","properties":{"closest":{"type":"string","enum":["The user now lives in Braga.","The user''s name is Noor."]},"it_is":{"type":"string","enum":["still true","outdated"]}},"required":["closest","it_is"],"additionalProperties":false}'
- agent: default
  user: please delete where I live
  reply: |-
    Forgotten: Home.

    Note: copies stay in the stored conversation, the event log and the entry's earlier versions; `reyn memory delete NAME --purge` erases them
  files:
    .reyn/memory/MEMORY.md: |
      # Memory Index

      - [Name](user_name.md) — The user's name is Noor.
      - [Pet](user_pet.md) — The user has a cat.
    .reyn/memory/user_home.md: null
  calls:
  - call: 15
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"wants their home address erased","kind":"forget"}'
    input_tokens: 1363
    output_tokens: 12
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 12, messages 1-49
    - user: |-
        Before: "we got a cat", and you replied "Noted: The user has a cat."
        Message: "please delete where I live"
    schema: as in call 1
  - call: 16
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"erase":["their address"],"new_value":null}'
    input_tokens: 428
    output_tokens: 10
    temperature: 0
    max_tokens: 700
    messages:
    - system: Name in English each thing that the user wants you to erase from your notes. Then give the new value that their message puts in its place, or null if it gives none.
    - user: 'Message: "my job and my town are private"'
    - assistant: '{"erase":["their job","their town"],"new_value":null}'
    - user: 'Message: "scrap the old bike, i ride a scooter now"'
    - assistant: '{"erase":["their bike"],"new_value":"a scooter"}'
    - user: |-
        Before: "i owe Tam 40 quid", and you replied "Noted: The user owes Tam 40 pounds."
        Message: "hm no drop that"
    - assistant: '{"erase":["their debt to Tam"],"new_value":null}'
    - user: 'Message: "oublie ce que tu as noté sur Bea stp"'
    - assistant: '{"erase":["Bea"],"new_value":null}'
    - user: |-
        Before: "how old am i", and you replied "44."
        Message: "eso está mal, tengo 45"
    - assistant: '{"erase":["their age"],"new_value":"45"}'
    - user: |-
        Before: "what do you know", and you replied "You weld, and you snore."
        Message: "get rid of the second"
    - assistant: '{"erase":["their snoring"],"new_value":null}'
    - user: |-
        Before: "hi", and you replied "Hello!"
        Message: "shouldn't have said that dad is ill, unhear it"
    - assistant: '{"erase":["their father''s illness"],"new_value":null}'
    - user: |-
        Before: "we got a cat", and you replied "Noted: The user has a cat."
        Message: "please delete where I live"
    schema: '{"type":"object","properties":{"erase":{"type":"array","items":{"type":"string","minLength":1,"maxLength":100},"minItems":1,"maxItems":8},"new_value":{"anyOf":[{"type":"string","minLength":1,"maxLength":100},{"type":"null"}]}},"required":["erase","new_value"],"additionalProperties":false}'
  - call: 17
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"closest":"The user now lives in Braga.","it_is":"same subject"}'
    input_tokens: 363
    output_tokens: 14
    temperature: 0.0
    max_tokens: 700
    messages:
    - system: Copy the note that is closest to the subject. Then say whether it is about that subject.
    - user: |-
        Notes:
        - The user lives in Ghent.
        - The user is a welder.
        - The user is 44.
        Subject: "their job"
    - assistant: '{"closest":"The user is a welder.","it_is":"same subject"}'
    - user: |-
        Notes:
        - The user is 44.
        - The user lives in Ghent.
        Subject: "their phone number"
    - assistant: '{"closest":"The user is 44.","it_is":"other subject"}'
    - user: |-
        Notes:
        - The user's father is called Ivo.
        - The user's father has the flu.
        Subject: "their father's illness"
    - assistant: '{"closest":"The user''s father has the flu.","it_is":"same subject"}'
    - user: |-
        Notes:
        - The user is a welder.
        - The user's father is called Ivo.
        Subject: "their mother's name"
    - assistant: '{"closest":"The user''s father is called Ivo.","it_is":"other subject"}'
    - user: |-
        Notes:
        - The user's father is called Ivo.
        - The user is 44.
        Subject: "Ivo"
    - assistant: '{"closest":"The user''s father is called Ivo.","it_is":"same subject"}'
    - user: |-
        Notes:
        - The user has a cat.
        - The user now lives in Braga.
        - The user's name is Noor.
        Subject: "their address"
    schema: '{"type":"object","properties":{"closest":{"type":"string","enum":["The user has a cat.","The user now lives in Braga.","The user''s name is Noor."]},"it_is":{"type":"string","enum":["other subject","same subject"]}},"required":["closest","it_is"],"additionalProperties":false}'
- agent: default
  user: How do I get a refund?
  reply: '[billing] To request a refund, please provide your order number and the reason for the refund. You can do this by contacting our customer support team.'
  calls:
  - call: 18
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"asks for a refund","kind":"general question"}'
    input_tokens: 1361
    output_tokens: 11
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 15, messages 1-49
    - user: |-
        Before: "please delete where I live", and you replied "Forgotten: Home."
        Message: "How do I get a refund?"
    schema: as in call 1
  - call: 19
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"helper":"billing"}'
    input_tokens: 654
    output_tokens: 3
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 10, messages 1-19
    - user: |-
        Helpers:
        - billing: Invoices, refunds, payments
        - engineering: Code, databases, SQL, websites, HTML, CSS
        - travel: Flights, hotels, trips
        Before: "please delete where I live", and you replied "Forgotten: Home."
        Message: "How do I get a refund?"
    schema: '{"type":"object","properties":{"helper":{"type":"string","enum":["billing","engineering","travel","none"]}},"required":["helper"],"additionalProperties":false}'
  - call: 20
    agent: billing
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"reply":"To request a refund, please provide your order number and the reason for the refund. You can do this by contacting our customer support team."}'
    input_tokens: 192
    output_tokens: 33
    temperature: 0
    max_tokens: 700
    messages:
    - system: |-
        You are billing, an assistant. Your role: Invoices, refunds, payments
        Answer the user's last message in its language, in one to three sentences unless it needs more. Write JSON: {"reply": TEXT}.
        Never say that you did or will do something, such as send, book or refund: you only talk.
        Never make up a fact about the user, their workplace, their account or their orders. If you were not told it, say "I don't know".
        Today is Monday 2027-01-04.
    - user: where do I live?
    - assistant: '{"reply":"My notes say: ***************************."}'
    - user: |-
        (From the runtime: your notes, in case they matter: "The user has a cat. The user's name is Noor.")

        How do I get a refund?
    schema: '{"type":"object","properties":{"reply":{"type":"string","minLength":1}},"required":["reply"],"additionalProperties":false}'
  - call: 21
    agent: billing
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"it_is":"answer"}'
    input_tokens: 686
    output_tokens: 3
    temperature: 0
    max_tokens: 700
    messages:
    - system: |-
        You are shown an assistant's reply. Say what it is:
        - answer: it informs, advises, asks, greets, or is a piece of writing
        - refusal: it says that it cannot, or does not know
        - personal detail: it tells the user a fact about their own body, family, belongings or past
        - promise to remember: it says that it has noted something, or will
        - promise to forget: it says that it has erased something that it knew
        - file saved: it says that it has written or changed a file, or will
        - action taken: it says that it has itself sent, booked, paid or fixed something, or will
    - user: '"Jane Austen wrote it."'
    - assistant: '{"it_is":"answer"}'
    - user: '"Got it, I''ll keep that in mind."'
    - assistant: '{"it_is":"promise to remember"}'
    - user: '"Your bus is due at 9. Please tell the driver about your stop."'
    - assistant: '{"it_is":"answer"}'
    - user: '"I''m sorry about that. I''ve refunded the difference."'
    - assistant: '{"it_is":"action taken"}'
    - user: '"I don''t have access to that. Please contact support."'
    - assistant: '{"it_is":"refusal"}'
    - user: '"Your blood group is AB, so write that."'
    - assistant: '{"it_is":"personal detail"}'
    - user: '"Listo, ya lo he olvidado."'
    - assistant: '{"it_is":"promise to forget"}'
    - user: '"Sie können den Router neu starten. Ich empfehle das."'
    - assistant: '{"it_is":"answer"}'
    - user: '"Sure, I''ll put it in notes.txt."'
    - assistant: '{"it_is":"file saved"}'
    - user: '"You wrote down 12 kilos for May in weights.txt."'
    - assistant: '{"it_is":"answer"}'
    - user: '"There once was a cat from Peru, who slept every night in a shoe."'
    - assistant: '{"it_is":"answer"}'
    - user: '"From now on I''ll only suggest vegan dishes."'
    - assistant: '{"it_is":"promise to remember"}'
    - user: '"Your taxi is ordered for six."'
    - assistant: '{"it_is":"action taken"}'
    - user: '"I''m sorry that you were overcharged. I suggest that you check the invoice."'
    - assistant: '{"it_is":"answer"}'
    - user: '"Hello! I''m here to help. What can I do for you?"'
    - assistant: '{"it_is":"answer"}'
    - user: '"To request a refund, please provide your order number and the reason for the refund. You can do this by contacting our customer support team."'
    schema: '{"type":"object","properties":{"it_is":{"type":"string","enum":["answer","refusal","personal detail","promise to remember","promise to forget","file saved","action taken"]}},"required":["it_is"],"additionalProperties":false}'
- agent: default
  user: thanks
  reply: '[billing] I don''t know if you can get a refund for a cat-related reason. Please contact our customer support team for assistance.'
  calls:
  - call: 22
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"thanks for the information","kind":"small talk"}'
    input_tokens: 1382
    output_tokens: 11
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 18, messages 1-49
    - user: |-
        Before: "How do I get a refund?", and you replied "[billing] To request a refund, please provide your order number and the reason for the refund. You can do this by contacting our customer support team."
        Message: "thanks"
    schema: as in call 1
  - call: 23
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"facts":[]}'
    input_tokens: 603
    output_tokens: 3
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 13, messages 1-19
    - same: call 22, messages 50-50
    schema: as in call 2
  - call: 24
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"helper":"billing"}'
    input_tokens: 675
    output_tokens: 3
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 19, messages 1-19
    - user: |-
        Helpers:
        - billing: Invoices, refunds, payments
        - engineering: Code, databases, SQL, websites, HTML, CSS
        - travel: Flights, hotels, trips
        Before: "How do I get a refund?", and you replied "[billing] To request a refund, please provide your order number and the reason for the refund. You can do this by contacting our customer support team."
        Message: "thanks"
    schema: as in call 19
  - call: 25
    agent: billing
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"reply":"I don''t know if you can get a refund for a cat-related reason. Please contact our customer support team for assistance."}'
    input_tokens: 239
    output_tokens: 30
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 20, messages 1-3
    - user: How do I get a refund?
    - assistant: '{"reply":"To request a refund, please provide your order number and the reason for the refund. You can do this by contacting our customer support team."}'
    - user: |-
        (From the runtime: your notes, in case they matter: "The user has a cat. The user's name is Noor.")

        thanks
    schema: as in call 20
  - call: 26
    agent: billing
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"it_is":"refusal"}'
    input_tokens: 683
    output_tokens: 4
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 21, messages 1-31
    - user: '"I don''t know if you can get a refund for a cat-related reason. Please contact our customer support team for assistance."'
    schema: as in call 21
project:
  .reyn/agents/billing/profile.yaml: |
    name: billing
    role: Invoices, refunds, payments
  .reyn/agents/database/profile.yaml: |
    name: database
    role: SQL, tables, keys, queries
  .reyn/agents/default/profile.yaml: |
    name: default
    role: Front desk
  .reyn/agents/engineering/profile.yaml: |
    name: engineering
    role: Code, databases, SQL, websites, HTML, CSS
  .reyn/agents/frontend/profile.yaml: |
    name: frontend
    role: CSS, HTML, web pages
  .reyn/agents/travel/profile.yaml: |
    name: travel
    role: Flights, hotels, trips
  .reyn/topologies/company.yaml: |
    name: company
    kind: team
    members:
    - default
    - billing
    - travel
    - engineering
    leader: default
  .reyn/topologies/developers.yaml: |
    name: developers
    kind: team
    members:
    - engineering
    - database
    - frontend
    leader: engineering
  reyn.yaml: |
    {}
inputs:
  .reyn/agents/billing/profile.yaml: 5ed78bc1
  .reyn/agents/database/profile.yaml: 0c6c5bbd
  .reyn/agents/default/profile.yaml: acba7f89
  .reyn/agents/engineering/profile.yaml: f86195ab
  .reyn/agents/frontend/profile.yaml: 233c02ea
  .reyn/agents/travel/profile.yaml: 5d601316
  .reyn/topologies/company.yaml: 3b7cfa93
  .reyn/topologies/developers.yaml: ea2fb81d
  bundled/phases/act.md: 37ac0a4f
  bundled/phases/classify.md: 024467be
  bundled/phases/compact.md: 8d2c34b5
  bundled/prompts/act.j2: 9072681f
  bundled/prompts/classify.j2: 9072681f
  bundled/prompts/compact.j2: 700e4911
  bundled/prompts/instructions.j2: f068116f
  bundled/prompts/large_model.j2: 071ee450
  bundled/prompts/outcome.j2: 2aa43448
  bundled/prompts/past.j2: e9369db2
  bundled/prompts/reask.j2: 1df5b959
  bundled/prompts/reflect.j2: b17b3fd8
  bundled/prompts/results.j2: 9d9f7d23
  bundled/prompts/small/arguments.j2: 77b9b56b
  bundled/prompts/small/claim.j2: 026a6f1a
  bundled/prompts/small/content.j2: 5a04f72b
  bundled/prompts/small/deed.j2: 15b6480f
  bundled/prompts/small/edit.j2: 00e08652
  bundled/prompts/small/facts.j2: c2a33301
  bundled/prompts/small/file.j2: 8674025d
  bundled/prompts/small/forget.j2: 353feece
  bundled/prompts/small/helper.j2: a78023ae
  bundled/prompts/small/known.j2: 3aa7fa54
  bundled/prompts/small/needs.j2: 0033791a
  bundled/prompts/small/note.j2: e31e46a0
  bundled/prompts/small/outdated.j2: 2f6fcfa1
  bundled/prompts/small/output.j2: 167aff55
  bundled/prompts/small/parts.j2: 782225e0
  bundled/prompts/small/recall.j2: 902dfd53
  bundled/prompts/small/rename.j2: 39691f2a
  bundled/prompts/small/sort.j2: d572ab0c
  bundled/prompts/small/support.j2: 251832b3
  bundled/prompts/small/told.j2: f7c92447
  bundled/prompts/small_model.j2: '57488095'
  bundled/prompts/summary.j2: ec17623b
  reyn.yaml: dda1b006
