"""Finding plugins (stevedore) and asking them what they offer (pluggy)."""
