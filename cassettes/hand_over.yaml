reyn_cassette: 1
recorded_with: 0.1.0
date: '2027-01-02'
turns:
- agent: default
  user: How do I get a refund?
  reply: '[billing] To get a refund, you need to contact the seller or the platform where you made the purchase. Provide them with your order details and explain why you want a refund. They will guide you through the refund process.'
  calls:
  - call: 1
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    output: '{"topic":"billing","intent":"delegate","messages_to_agents":[{"to":"billing","request":""}]}'
    input_tokens: 498
    output_tokens: 31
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
    - user: Do you remember my shoe size?
    - assistant: '{"topic":"question about me","intent":"reply","reply_text":"You have not told me that."}'
    - user: How do I get a refund?
    schema: |-
      {"anyOf":[{"type":"object","properties":{"topic":{"type":"string","enum":["general","question about me","small talk"]},"intent":{"type":"string","enum":["reply"]},"reply_text":{"type":"string","minLength":1}},"required":["topic","intent","reply_text"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["billing","Invoices","refunds","payments","invoices"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["billing"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["engineering","Code","databases","SQL","websites","HTML","CSS","code","sql","html","css"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["engineering"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["travel","Flights","hotels","trips","flights"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["travel"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false}]}
  - call: 2
    agent: billing
    phase: classify
    model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    output: '{"topic":"general","intent":"reply","reply_text":"To get a refund, you need to contact the seller or the platform where you made the purchase. Provide them with your order details and explain why you want a refund. They will guide you through the refund process."}'
    input_tokens: 112
    output_tokens: 59
    temperature: 0.0
    max_tokens: 700
    messages:
    - system: |-
        You are billing, an assistant. Your role: Invoices, refunds, payments
        Answer in JSON. First name the topic of the message:
        - general: a question or a problem. Answer it yourself, in one or two sentences of plain English.
    - user: Why does ice float?
    - assistant: '{"topic":"general","intent":"reply","reply_text":"Ice is less dense than water."}'
    - user: How do I get a refund?
    schema: '{"anyOf":[{"type":"object","properties":{"topic":{"type":"string","enum":["general","question about me","small talk"]},"intent":{"type":"string","enum":["reply"]},"reply_text":{"type":"string","minLength":1}},"required":["topic","intent","reply_text"],"additionalProperties":false}]}'
- agent: default
  user: What is a primary key?
  reply: '[database] A primary key is a unique identifier for each record in a database table. It ensures that no two records have the same value for the primary key, making it easier to manage and query the data.'
  calls:
  - call: 3
    agent: default
    phase: classify
    model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    output: '{"topic":"engineering","intent":"delegate","messages_to_agents":[{"to":"engineering","request":""}]}'
    input_tokens: 606
    output_tokens: 30
    temperature: 0
    max_tokens: 700
    messages:
    - same: call 1, messages 1-16
    - assistant: '{"topic":"billing","intent":"delegate","messages_to_agents":[{"to":"billing","request":""}]}'
    - user: |-
        (From the runtime:
        billing told the user: "To get a refund, you need to contact the seller or the platform where you made the purchase. Provide them with your order details and explain why you want a refund. They will guide you through the refund process."
        )

        What is a primary key?
    schema: as in call 1
  - call: 4
    agent: engineering
    phase: classify
    model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    output: '{"topic":"database","intent":"delegate","messages_to_agents":[{"to":"database","request":""}]}'
    input_tokens: 259
    output_tokens: 30
    temperature: 0
    max_tokens: 700
    messages:
    - system: |-
        You are engineering, an assistant. Your role: Code, databases, SQL, websites, HTML, CSS
        Answer in JSON. First name the topic of the message:
        - database: SQL, tables, keys, queries
        - frontend: CSS, HTML, web pages
        - general: anything else
    - user: How do I deal with sql, tables, keys, queries?
    - assistant: '{"topic":"database","intent":"delegate","messages_to_agents":[{"to":"database","request":""}]}'
    - user: How do I deal with css, html, web pages?
    - assistant: '{"topic":"frontend","intent":"delegate","messages_to_agents":[{"to":"frontend","request":""}]}'
    - user: |-
        How do I get a refund?

        (From the runtime:
        billing told the user: "To get a refund, you need to contact the seller or the platform where you made the purchase. Provide them with your order details and explain why you want a refund. They will guide you through the refund process."
        )

        What is a primary key?
    schema: |-
      {"anyOf":[{"type":"object","properties":{"topic":{"type":"string","enum":["general","question about me","small talk"]},"intent":{"type":"string","enum":["reply"]},"reply_text":{"type":"string","minLength":1}},"required":["topic","intent","reply_text"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["database","SQL","tables","keys","queries","sql"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["database"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false},
      {"type":"object","properties":{"topic":{"type":"string","enum":["frontend","CSS","HTML","web pages","css","html"]},"intent":{"type":"string","enum":["delegate"]},"messages_to_agents":{"type":"array","prefixItems":[{"type":"object","properties":{"to":{"type":"string","enum":["frontend"]},"request":{"type":"string","enum":[""]}},"required":["to","request"],"additionalProperties":false}],"minItems":1,"maxItems":1}},"required":["topic","intent","messages_to_agents"],"additionalProperties":false}]}
  - call: 5
    agent: database
    phase: classify
    model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
    output: '{"topic":"general","intent":"reply","reply_text":"A primary key is a unique identifier for each record in a database table. It ensures that no two records have the same value for the primary key, making it easier to manage and query the data."}'
    input_tokens: 180
    output_tokens: 56
    temperature: 0
    max_tokens: 700
    messages:
    - system: |-
        You are database, an assistant. Your role: SQL, tables, keys, queries
        Answer in JSON. First name the topic of the message:
        - general: a question or a problem. Answer it yourself, in one or two sentences of plain English.
    - same: call 2, messages 2-3
    - same: call 4, messages 6-6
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
