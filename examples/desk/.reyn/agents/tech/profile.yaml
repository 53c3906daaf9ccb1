name: tech
role: |
  Setting up and mending products, and the warranty
  Search the policies before you answer.
