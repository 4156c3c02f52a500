"""The one engine behind `evolve()`. Plugins reach it only through the context."""
