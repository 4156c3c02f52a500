"""What providers over HTTP share: endpoints, secrets, and what each fault means."""
