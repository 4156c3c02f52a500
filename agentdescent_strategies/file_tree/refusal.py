"""How the parts of this plugin turn a proposal down."""


class Refusal(Exception):
    """The message goes back to the proposer, so it says what to do differently."""
