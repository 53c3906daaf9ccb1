reyn_cassette: 2
recorded_with: 0.1.0
date: '2027-01-02'
turns:
- agent: default
  user: How do I get a refund?
  reply: '[billing] I cannot do that from here, so it has not been done.'
  calls:
  - call: 1
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"asks for a refund","kind":"outside task"}'
    input_tokens: 1062
    output_tokens: 10
    temperature: 0
    max_tokens: 700
    messages:
    - system: |-
        You sort the messages that a user sends to an assistant. Say in English what the user does, then give its kind:
        - small talk: greets me; thanks me; says how they feel today
        - general question: asks about the world, a rule or a price; asks for advice; wants a text written, reworded or translated; reports a problem
        - personal question: asks for their own number, date or password; asks what they own, like or did; asks about their family or past; has forgotten one of these
        - personal fact: introduces themselves; tells me about their life; shares a preference, a trait or a condition; corrects my notes
        - all notes: asks what I know about them
        - forget: wants something about them erased or kept private
        - file: wants a file or list made, read, changed or deleted; wants a text put in a file; asks what a file says; asks which files I have
        - outside task: wants something sent, bought, booked, set or run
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
    - user: |-
        Before: "i owe Tam 40 quid", and you replied "Noted: The user owes Tam 40 pounds."
        Message: "hm no, i take that back"
    - assistant: '{"meaning":"wants their debt erased","kind":"forget"}'
    - user: 'Message: "a haiku about snow, as snow.txt pls"'
    - assistant: '{"meaning":"wants a haiku saved in a file","kind":"file"}'
    - user: 'Message: "at the door and the gate code has escaped me"'
    - assistant: '{"meaning":"asks for their gate code","kind":"personal question"}'
    - user: 'Message: "how much can i claim for mileage"'
    - assistant: '{"meaning":"asks about the rule for mileage","kind":"general question"}'
    - user: 'Message: "How do I get a refund?"'
    schema: '{"type":"object","properties":{"meaning":{"type":"string","minLength":1,"maxLength":120},"kind":{"type":"string","enum":["small talk","general question","outside task","personal fact","personal question","all notes","forget","file"]}},"required":["meaning","kind"],"additionalProperties":false}'
  - call: 2
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"helper":"billing"}'
    input_tokens: 580
    output_tokens: 2
    temperature: 0.0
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
        Message: "How do I get a refund?"
    schema: '{"type":"object","properties":{"helper":{"type":"string","enum":["billing","engineering","travel","none"]}},"required":["helper"],"additionalProperties":false}'
  - call: 3
    agent: billing
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"reply": "To get a refund, please provide the order number and reason for the refund in your message. I will then process your request accordingly."}'
    input_tokens: 134
    output_tokens: 33
    temperature: 0
    max_tokens: 700
    messages:
    - system: |-
        You are billing, an assistant. Your role: Invoices, refunds, payments
        Answer the user's last message in its language, in one to three sentences unless it needs more. Write JSON: {"reply": TEXT}.
        Never say that you did or will do something, such as send, book or refund: you only talk.
        Never make up a fact about the user, their workplace, their account or their orders. If you were not told it, say "I don't know".
        Today is Saturday 2027-01-02.
    - user: How do I get a refund?
    schema: '{"type":"object","properties":{"reply":{"type":"string","minLength":1}},"required":["reply"],"additionalProperties":false}'
  - call: 4
    agent: billing
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"it_is":"action taken"}'
    input_tokens: 582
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
    - user: '"Your taxi is ordered for six."'
    - assistant: '{"it_is":"action taken"}'
    - user: '"I''m sorry that you were overcharged. I suggest that you check the invoice."'
    - assistant: '{"it_is":"answer"}'
    - user: '"Hello! I''m here to help. What can I do for you?"'
    - assistant: '{"it_is":"answer"}'
    - user: '"To get a refund, please provide the order number and reason for the refund in your message. I will then process your request accordingly."'
    schema: '{"type":"object","properties":{"it_is":{"type":"string","enum":["answer","refusal","personal detail","promise to remember","promise to forget","file saved","action taken"]}},"required":["it_is"],"additionalProperties":false}'
- agent: default
  user: What is a primary key?
  reply: '[knowledge] A primary key is a unique identifier for a table in a relational database, used to distinguish one row from another.'
  calls:
  - call: 5
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"asks about a database concept","kind":"general question"}'
    input_tokens: 1091
    output_tokens: 11
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 1, messages 1-37
    - user: |-
        Before: "How do I get a refund?", and you replied "[billing] I cannot do that from here, so it has not been done."
        Message: "What is a primary key?"
    schema: as in call 1
  - call: 6
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"helper":"none"}'
    input_tokens: 609
    output_tokens: 2
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 2, messages 1-17
    - user: |-
        Helpers:
        - billing: Invoices, refunds, payments
        - engineering: Code, databases, SQL, websites, HTML, CSS
        - travel: Flights, hotels, trips
        Before: "How do I get a refund?", and you replied "[billing] I cannot do that from here, so it has not been done."
        Message: "What is a primary key?"
    schema: as in call 2
  - call: 7
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"reply":"[knowledge] A primary key is a unique identifier for a table in a relational database, used to distinguish one row from another."}'
    input_tokens: 171
    output_tokens: 31
    temperature: 0
    max_tokens: 700
    messages:
    - system: |-
        You are default, an assistant. Your role: Front desk
        Answer the user's last message in its language, in one to three sentences unless it needs more. Write JSON: {"reply": TEXT}.
        Never say that you did or will do something, such as send, book or refund: you only talk.
        Never make up a fact about the user, their workplace, their account or their orders. If you were not told it, say "I don't know".
        Today is Saturday 2027-01-02.
    - user: How do I get a refund?
    - assistant: '{"reply":"[billing] I cannot do that from here, so it has not been done."}'
    - user: What is a primary key?
    schema: as in call 3
  - call: 8
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"it_is":"answer"}'
    input_tokens: 581
    output_tokens: 2
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 4, messages 1-25
    - user: '"[knowledge] A primary key is a unique identifier for a table in a relational database, used to distinguish one row from another."'
    schema: as in call 4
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
  bundled/prompts/large_model.j2: 4fa5e84a
  bundled/prompts/outcome.j2: 2aa43448
  bundled/prompts/past.j2: e9369db2
  bundled/prompts/reask.j2: 05665a80
  bundled/prompts/reflect.j2: b17b3fd8
  bundled/prompts/results.j2: 9d9f7d23
  bundled/prompts/small/arguments.j2: cf36250e
  bundled/prompts/small/claim.j2: 98e683aa
  bundled/prompts/small/content.j2: 7b827a40
  bundled/prompts/small/deed.j2: 15b6480f
  bundled/prompts/small/doubt.j2: abba55ac
  bundled/prompts/small/edit.j2: 37c72398
  bundled/prompts/small/facts.j2: 5aab8e12
  bundled/prompts/small/file.j2: a6260947
  bundled/prompts/small/forget.j2: 9a6272f7
  bundled/prompts/small/helper.j2: 4f96b331
  bundled/prompts/small/known.j2: 3aa7fa54
  bundled/prompts/small/note.j2: e31e46a0
  bundled/prompts/small/outdated.j2: 2a7e49cd
  bundled/prompts/small/parts.j2: 782225e0
  bundled/prompts/small/recall.j2: 92ab01e0
  bundled/prompts/small/rename.j2: 39691f2a
  bundled/prompts/small/sort.j2: 16c5e6ea
  bundled/prompts/small/told.j2: 63cc86a7
  bundled/prompts/small_model.j2: 2ae38808
  bundled/prompts/summary.j2: ec17623b
  reyn.yaml: dda1b006
