# For a stronger model than the embedded one, name it in reyn.local.yaml, or pass --model.
docs: [policies]
