"""`python -m agentdescent`."""

from agentdescent.cli import main

if __name__ == "__main__":
    main()
