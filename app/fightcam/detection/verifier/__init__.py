"""A frozen video network that looks at what the motion stage proposes, and the head that judges it."""
