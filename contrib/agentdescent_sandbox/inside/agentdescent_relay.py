"""What evolved code imports, inside its sandbox, to reach the model.

Importing `json` and `socket` would double the time of a short program, so a text does without.
"""

import _json
import _socket
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_ANSWER = '{"text": "'


def ask(prompt: "str | Sequence[Mapping[str, str]]") -> str:
    """The model's reply to a text, or to a list of messages with roles."""
    if isinstance(prompt, str):
        quoted = _json.encode_basestring_ascii(prompt)
    else:
        quoted = __import__("json").dumps(prompt)
    reply = _post(f'{{"prompt": {quoted}}}')
    if not reply.startswith(_ANSWER):
        raise ValueError(__import__("json").loads(reply)["error"]["message"])
    return _json.scanstring(reply, len(_ANSWER))[0]


def _post(body: str) -> str:
    if "AGENTDESCENT_RELAY" not in os.environ:
        raise RuntimeError("No model is offered to this program.")
    port, key = os.environ["AGENTDESCENT_RELAY"].split()
    head = f"POST /ask HTTP/1.1\r\nx-api-key: {key}\r\ncontent-length: {len(body)}\r\n\r\n"
    relay = _socket.socket()
    try:
        relay.connect((b"127.0.0.1", int(port)))  # As bytes, it needs no codec for host names.
        relay.sendall((head + body).encode())
        return b"".join(iter(lambda: relay.recv(2**16), b"")).partition(b"\r\n\r\n")[2].decode()
    finally:
        relay.close()
