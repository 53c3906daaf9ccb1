name: company
kind: team
members:
- default
- billing
- travel
- engineering
leader: default
