name: default
role: Front desk
