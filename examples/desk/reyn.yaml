# Name a model that can call tools in reyn.local.yaml, or pass --model.
docs: [policies]
