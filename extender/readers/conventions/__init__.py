"""How other schedulers and operators mark a group: one reader a convention."""
