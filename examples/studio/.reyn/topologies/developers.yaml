name: developers
kind: team
members:
- engineering
- database
- frontend
leader: engineering
