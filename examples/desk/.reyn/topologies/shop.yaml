name: shop
kind: team
members: [default, billing, returns, tech]
leader: default
