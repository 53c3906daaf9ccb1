reyn_cassette: 2
recorded_with: 0.1.0
date: '2027-01-02'
turns:
- agent: default
  user: Write 'buy milk' to todo.txt
  reply: |-
    I wrote todo.txt:

    buy milk
  files:
    .reyn/agents/default/workspace/todo.txt: |
      buy milk
  calls:
  - call: 1
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"asks to add a task to a file","kind":"file"}'
    input_tokens: 1345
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
    - user: 'Message: "Write ''buy milk'' to todo.txt"'
    schema: '{"type":"object","properties":{"meaning":{"type":"string","minLength":1,"maxLength":120},"kind":{"type":"string","enum":["general question","outside task","personal fact","small talk","personal question","all notes","forget","file"]}},"required":["meaning","kind"],"additionalProperties":false}'
  - call: 2
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"action":"create","path":"todo.txt"}'
    input_tokens: 715
    output_tokens: 9
    temperature: 0
    max_tokens: 700
    messages:
    - system: 'Name the action that the user wants, and the file. The actions are: list, show, look up, create, overwrite, add, change, remove lines, rename, delete file. If it is about no file, say forget, for a fact about the user, or none.'
    - user: |-
        Files: ["plan.md","jobs.md"]
        Message: "the vet needs to be on my jobs list"
        The user adds an item to a list.
    - assistant: '{"action":"add","path":"jobs.md"}'
    - user: |-
        Files: ["plan.md"]
        Message: "what's in plan.md"
        The user asks what a file says.
    - assistant: '{"action":"show","path":"plan.md"}'
    - user: |-
        Files: []
        Before: "a toast for a wedding", and you replied "To love!"
        Message: "keep that somewhere for me"
        The user wants a toast saved.
    - assistant: '{"action":"create","path":"toast.txt"}'
    - user: |-
        Files: ["plan.md","old.csv"]
        Message: "the walls in the plan are blue, not red"
        The user corrects a file.
    - assistant: '{"action":"change","path":"plan.md"}'
    - user: |-
        Files: ["plan.md","old.csv"]
        Message: "old.csv kann weg"
        The user wants a file deleted.
    - assistant: '{"action":"delete file","path":"old.csv"}'
    - user: |-
        Files: ["meeting.md","list.txt"]
        Message: "what does the meeting file say about costs"
        The user asks what a file says about costs.
    - assistant: '{"action":"look up","path":"meeting.md"}'
    - user: |-
        Files: ["plan.md","loans.txt"]
        Message: "wer hat mein Zelt? steht bei den loans"
        The user asks who has their tent.
    - assistant: '{"action":"look up","path":"loans.txt"}'
    - user: |-
        Files: ["list.txt"]
        Message: "which files have you got"
        The user asks which files I have.
    - assistant: '{"action":"list","path":"*"}'
    - user: |-
        Files: ["list.txt"]
        Message: "got the glue, cross it out"
        The user wants an item removed from a list.
    - assistant: '{"action":"remove lines","path":"list.txt"}'
    - user: |-
        Files: ["list.txt"]
        Message: "send me my last statement"
        The user wants a bank statement.
    - assistant: '{"action":"none","path":"*"}'
    - user: |-
        Files: ["list.txt"]
        Message: "remove my birthday"
        The user wants a date removed.
    - assistant: '{"action":"forget","path":"*"}'
    - user: |-
        Files: ["a.txt"]
        Message: "call a.txt ideas.txt instead"
        The user wants a file renamed.
    - assistant: '{"action":"rename","path":"a.txt"}'
    - user: |-
        Files: []
        Message: "Write 'buy milk' to todo.txt"
        The user asks to add a task to a file.
    schema: '{"type":"object","properties":{"action":{"type":"string","enum":["list","show","look up","create","overwrite","add","change","remove lines","rename","delete file","forget","none"]},"path":{"type":"string","minLength":1,"maxLength":200}},"required":["action","path"],"additionalProperties":false}'
  - call: 3
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"text":"buy milk"}'
    input_tokens: 323
    output_tokens: 5
    temperature: 0
    max_tokens: 700
    messages:
    - system: Write the text that the user wants in the file, in their language, and nothing else.
    - user: |-
        Message: "the vet needs to be on my jobs list"
        The new lines for jobs.md:
    - assistant: '{"text":"vet"}'
    - user: |-
        Before: "show list.txt", and you replied "pens"
        Message: "bung glue and tape on there too"
        The new lines for list.txt:
    - assistant: '{"text":"glue\ntape"}'
    - user: |-
        Message: "haz un archivo metas.md con correr y leer"
        The text of metas.md:
    - assistant: '{"text":"correr\nleer"}'
    - user: |-
        Before: "a toast for a wedding", and you replied "To love, and to laughter!"
        Message: "keep that somewhere for me"
        The text of toast.txt:
    - assistant: '{"text":"To love, and to laughter!"}'
    - user: |-
        Before: "hi", and you replied "Hello!"
        Message: "a haiku on snow in snow.txt pls"
        The text of snow.txt:
    - assistant: '{"text":"Snow on the still pond\nOne crow walks the frozen reeds\nThe day holds its breath"}'
    - user: |-
        Message: "Write 'buy milk' to todo.txt"
        The text of todo.txt:
    schema: '{"type":"object","properties":{"text":{"type":"string","minLength":1}},"required":["text"],"additionalProperties":false}'
- agent: default
  user: What does todo.txt say?
  reply: |-
    todo.txt holds:

    buy milk
  calls:
  - call: 4
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"asks what a file says","kind":"file"}'
    input_tokens: 1366
    output_tokens: 11
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 1, messages 1-49
    - user: |-
        Before: "Write 'buy milk' to todo.txt", and you replied "I wrote todo.txt: buy milk"
        Message: "What does todo.txt say?"
    schema: as in call 1
  - call: 5
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"action":"show","path":"todo.txt"}'
    input_tokens: 736
    output_tokens: 9
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 2, messages 1-25
    - user: |-
        Files: ["todo.txt"]
        Before: "Write 'buy milk' to todo.txt", and you replied "I wrote todo.txt: buy milk"
        Message: "What does todo.txt say?"
        The user asks what a file says.
    schema: '{"type":"object","properties":{"action":{"type":"string","enum":["list","show","look up","create","overwrite","add","change","remove lines","rename","delete file"]},"path":{"type":"string","minLength":1,"maxLength":200}},"required":["action","path"],"additionalProperties":false}'
- agent: default
  user: Read missing.txt
  reply: |-
    That did not work.

    Error: default could not read missing.txt: there is no such file
  failed: true
  calls:
  - call: 6
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"meaning":"asks to read a file","kind":"file"}'
    input_tokens: 1360
    output_tokens: 11
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 4, messages 1-49
    - user: |-
        Before: "What does todo.txt say?", and you replied "todo.txt holds: buy milk"
        Message: "Read missing.txt"
    schema: as in call 1
  - call: 7
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM3-3B
    output: '{"action":"show","path":"missing.txt"}'
    input_tokens: 730
    output_tokens: 9
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 5, messages 1-25
    - user: |-
        Files: ["todo.txt"]
        Before: "What does todo.txt say?", and you replied "todo.txt holds: buy milk"
        Message: "Read missing.txt"
        The user asks to read a file.
    schema: as in call 2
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
