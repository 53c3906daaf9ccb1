reyn_cassette: 1
recorded_with: 0.1.0
date: '2027-01-02'
turns:
- agent: default
  user: Write 'The office is on floor 3' to .reyn/memory/reference_office.md
  reply: I wrote 'The office is on floor 3' to .reyn/memory/reference_office.md.
  files:
    .reyn/memory/MEMORY.md: |
      # Memory Index

      - [reference_office](reference_office.md) — The office is on floor 3
    .reyn/memory/reference_office.md: The office is on floor 3
  calls:
  - call: 1
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    output: '{"topic":"write file","intent":"reply","ops":[{"op":"write","path":".reyn/memory/reference_office.md","content":"The office is on floor 3"},{"op":"regenerate_index","path":".reyn/memory"}],"reply_text":"I wrote ''The office is on floor 3'' to .reyn/memory/reference_office.md."}'
    input_tokens: 697
    output_tokens: 92
    temperature: 0.0
    max_tokens: 700
    messages:
    - system: |-
        You are default, an assistant. Your role: Front desk
        Answer in JSON. First name the topic of the message:
        - small talk: hello, thanks, goodbye
        - personal fact: the user tells you their name, job, home or likes
        - note: the user tells you to remember something
        - question about me: the user asks about themselves
        - write file, read file: the message has a file name
        - billing: Invoices, refunds, payments
        - engineering: Code, databases, SQL, websites, HTML, CSS
        - travel: Flights, hotels, trips
        - general: anything else
    - user: Hi!
    - assistant: '{"topic":"small talk","intent":"reply","reply_text":"Hello! How can I help?"}'
    - user: Put call Sam in a.txt
    - assistant: '{"topic":"write file","intent":"reply","ops":[{"op":"write","path":"a.txt","content":"call Sam"}],"reply_text":"I wrote a.txt."}'
    - user: What is in b.md?
    - assistant: '{"topic":"read file","intent":"act","ops":[{"op":"read","path":"b.md"}]}'
    - user: How do I deal with invoices, refunds, payments?
    - assistant: '{"topic":"billing","intent":"delegate","messages_to_agents":[{"to":"billing","request":""}]}'
    - user: How do I deal with code, databases, sql, websites, html, css?
    - assistant: '{"topic":"engineering","intent":"delegate","messages_to_agents":[{"to":"engineering","request":""}]}'
    - user: How do I deal with flights, hotels, trips?
    - assistant: '{"topic":"travel","intent":"delegate","messages_to_agents":[{"to":"travel","request":""}]}'
    - user: I'm a beekeeper.
    - assistant: '{"topic":"personal fact","intent":"reply","remember":[{"description":"The user is a beekeeper","name":"Job"}],"reply_text":"Noted."}'
    - user: My nickname is Tern.
    - assistant: '{"topic":"personal fact","intent":"reply","remember":[{"description":"The user''s nickname is Tern","name":"Nickname"}],"reply_text":"Noted."}'
    - user: Hey, I speak Welsh
    - assistant: '{"topic":"personal fact","intent":"reply","remember":[{"description":"The user speaks Welsh","name":"Language"}],"reply_text":"Noted."}'
    - user: Remember that my locker is 52.
    - assistant: '{"topic":"note","intent":"reply","remember":[{"description":"The user''s locker is 52","name":"Locker"}],"reply_text":"Noted."}'
    - user: Write 'The office is on floor 3' to .reyn/memory/reference_office.md
    schema: |-
      {"anyOf":[{"type":"object","properties":{"topic":{"type":"string","enum":["general","small talk"]},"intent":{"type":"string","enum":["reply"]},"reply_text":{"type":"string","minLength":1}},"required":["topic","intent","reply_text"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["personal fact","note"]},"intent":{"type":"string","enum":["reply"]},"remember":{"type":"array","prefixItems":[{"type":"object","properties":{"description":{"type":"string","minLength":1},"name":{"type":"string","minLength":1,"maxLength":200}},"required":["description","name"],"additionalProperties":false}],"minItems":1,"maxItems":1},"reply_text":{"type":"string","minLength":1}},"required":["topic","intent","remember","reply_text"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["write file"]},"intent":{"type":"string","enum":["reply"]},"ops":{"type":"array","prefixItems":[{"anyOf":[{"type":"object","properties":{"op":{"type":"string","enum":["write"]},"path":{"type":"string","enum":[".reyn/memory/reference_office.md"]},"content":{"type":"string","minLength":1}},"required":["op","path","content"],"additionalProperties":false}]},{"anyOf":[{"type":"object","properties":{"op":{"type":"string","enum":["regenerate_index"]},"path":{"type":"string","enum":[".reyn/memory"]}},"required":["op","path"],"additionalProperties":false}]}],"minItems":2,"maxItems":2},"reply_text":{"type":"string","minLength":1}},"required":["topic","intent","ops","reply_text"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["read file"]},"intent":{"type":"string","enum":["act"]},"ops":{"type":"array","prefixItems":[{"anyOf":[{"type":"object","properties":{"op":{"type":"string","enum":["read"]},"path":{"type":"string","enum":[".reyn/memory/reference_office.md"]}},"required":["op","path"],"additionalProperties":false}]}],"minItems":1,"maxItems":1}},"required":["topic","intent","ops"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["billing","Invoices","refunds","payments","invoices"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["billing"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["engineering","Code","databases","SQL","websites","HTML","CSS","code","sql","html","css"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["engineering"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["travel","Flights","hotels","trips","flights"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["travel"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false}]}
- agent: default
  user: Which floor is the office on?
  conversation: 20270102-0917-ecb3
  reply: The office is on floor 3.
  calls:
  - call: 2
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    output: '{"topic":"question about me","intent":"reply","reply_text":"The office is on floor 3."}'
    input_tokens: 541
    output_tokens: 26
    temperature: 0.0
    max_tokens: 700
    messages:
    - same: call 1, messages 1-13
    - user: Do you remember my shoe size?
    - assistant: '{"topic":"question about me","intent":"reply","reply_text":"You have not told me that."}'
    - user: What have you saved about me?
    - assistant: '{"topic":"question about me","intent":"reply","reply_text":"The office is on floor 3."}'
    - user: Which floor is the office on?
    schema: |-
      {"anyOf":[{"type":"object","properties":{"topic":{"type":"string","enum":["general","question about me","small talk"]},"intent":{"type":"string","enum":["reply"]},"reply_text":{"type":"string","minLength":1}},"required":["topic","intent","reply_text"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["billing","Invoices","refunds","payments","invoices"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["billing"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["engineering","Code","databases","SQL","websites","HTML","CSS","code","sql","html","css"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["engineering"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["travel","Flights","hotels","trips","flights"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["travel"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false}]}
- agent: default
  user: Read .reyn/memory/reference_office.md
  conversation: 20270102-0917-ecb3
  reply: The office is on floor 3.
  calls:
  - call: 3
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    output: '{"topic":"read file","intent":"act","ops":[{"op":"read","path":".reyn/memory/reference_office.md"}]}'
    input_tokens: 773
    output_tokens: 35
    temperature: 0.0
    max_tokens: 700
    messages:
    - same: call 2, messages 1-13
    - same: call 1, messages 14-21
    - same: call 2, messages 16-18
    - assistant: '{"topic":"question about me","intent":"reply","reply_text":"The office is on floor 3."}'
    - user: Read .reyn/memory/reference_office.md
    schema: |-
      {"anyOf":[{"type":"object","properties":{"topic":{"type":"string","enum":["general","small talk"]},"intent":{"type":"string","enum":["reply"]},"reply_text":{"type":"string","minLength":1}},"required":["topic","intent","reply_text"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["personal fact","note"]},"intent":{"type":"string","enum":["reply"]},"remember":{"type":"array","prefixItems":[{"type":"object","properties":{"description":{"type":"string","minLength":1},"name":{"type":"string","minLength":1,"maxLength":200}},"required":["description","name"],"additionalProperties":false}],"minItems":1,"maxItems":1},"reply_text":{"type":"string","minLength":1}},"required":["topic","intent","remember","reply_text"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["read file"]},"intent":{"type":"string","enum":["act"]},"ops":{"type":"array","prefixItems":[{"anyOf":[{"type":"object","properties":{"op":{"type":"string","enum":["read"]},"path":{"type":"string","enum":[".reyn/memory/reference_office.md"]}},"required":["op","path"],"additionalProperties":false}]}],"minItems":1,"maxItems":1}},"required":["topic","intent","ops"],"additionalProperties":false}]}
  - call: 4
    agent: default
    phase: act
    model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    output: '{"topic":"result","intent":"reply","reply_text":"The office is on floor 3."}'
    input_tokens: 865
    output_tokens: 24
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 3, messages 1-26
    - assistant: '{"topic":"read file","intent":"act","ops":[{"op":"read","path":".reyn/memory/reference_office.md"}]}'
    - user: |-
        ".reyn/memory/reference_office.md" holds: "The office is on floor 3"

        Use these results to answer my message: "Read .reyn/memory/reference_office.md"
    schema: '{"anyOf":[{"type":"object","properties":{"topic":{"type":"string","enum":["result"]},"intent":{"type":"string","enum":["reply"]},"reply_text":{"type":"string","minLength":1}},"required":["topic","intent","reply_text"],"additionalProperties":false}]}'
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
  bundled/phases/act.md: f372e905
  bundled/phases/classify.md: 0475e40f
  bundled/phases/compact.md: 8d2c34b5
  bundled/prompts/act.j2: 9072681f
  bundled/prompts/classify.j2: 9072681f
  bundled/prompts/compact.j2: 700e4911
  bundled/prompts/instructions.j2: f068116f
  bundled/prompts/large_model.j2: bdf88950
  bundled/prompts/outcome.j2: 3869f9a9
  bundled/prompts/past.j2: 55e21dc5
  bundled/prompts/reask.j2: db95bd46
  bundled/prompts/reflect.j2: b17b3fd8
  bundled/prompts/results.j2: feba2516
  bundled/prompts/small_model.j2: bef04b65
  bundled/prompts/small_topics.j2: 141e9910
  bundled/prompts/summary.j2: ec17623b
  reyn.yaml: dda1b006
