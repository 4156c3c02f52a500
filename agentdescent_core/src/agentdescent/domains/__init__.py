"""Reference domains. Each is a plugin, imported when one of its names is first used."""
