# For a stronger model than the embedded one, name it in reyn.local.yaml, or pass --model.
public: [policies]
chat: {agent_labels: false}

# The shop's own server logs its customers in, and names each in a request's `user`.
channels:
  http.main: {tokens: {shop: SHOP_TOKEN, office: OFFICE_TOKEN}}
peer_groups:
  customers:
    channel: http.main
    external_peers: [shop]
    end_users: true
    agents: [default, billing, returns, tech]
    tools: [order, refund]
  staff: {channel: http.main, external_peers: [office], agents: [billing], approves: true}

cost:
  per_user: {daily_tokens: {hard_limit: 500000}}
retention: {events_days: 90, conversations_days: 365}
