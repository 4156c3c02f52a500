"""Read users' files, and write them so that a crash never leaves half of a change."""

from agentdescent.files.atomic import write_atomically
from agentdescent.files.encoding import read_text
from agentdescent.files.writing_back import write_back

__all__ = ["read_text", "write_atomically", "write_back"]
