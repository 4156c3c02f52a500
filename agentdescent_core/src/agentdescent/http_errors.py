"""What HTTP providers share, so that each fault becomes the right error and shows no secret."""

from __future__ import annotations

import base64
import contextlib
import ipaddress
import json
import math
import os
import re
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any, ClassVar
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from agentdescent.errors import (
    CallError,
    FatalCallError,
    InputError,
    PassingCallError,
    UnusableReply,
    describe,
)
from agentdescent.models import Message, Model, Reply
from agentdescent.plugins.offers import Check

LONGEST_QUOTE = 400

_SECRET_NAME = re.compile("auth|key|token|secret|passw|cookie|credential", re.IGNORECASE)
_ABOUT_THE_INPUT = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input|string) (is )?too long|request too large"
    r"|input (length|token count)|maximum model length|reduce the length|must be non-empty"
    r"|non-empty content|content[ _](filter|policy|management|exists risk)|invalid_prompt",
    re.IGNORECASE,
)
_REFUSED_PARAMS = {
    "api_key": "Put the key in an environment variable, and name that with api_key_env.",
    "stream": "Replies are read whole, so leave it out.",
    "messages": "Pass the messages when you call the model.",
}
_CONNECTING = threading.Lock()


def hide_secrets(text: str, secrets: Iterable[str]) -> str:
    """The text with each secret starred out, as written or as JSON or a URL would escape it."""
    forms = {form for s in secrets if s for form in (s, json.dumps(s)[1:-1], quote(s, safe=""))}
    for form in sorted(forms, key=len, reverse=True):
        # A placeholder key such as "x" must not punch holes in ordinary words.
        edge = r"(?<![\w.]){}(?!\w)" if len(form) < 8 else "{}"
        text = re.sub(edge.format(re.escape(form)), "***", text)
    return text


def secrets_in(settings: Mapping[str, str]) -> list[str]:
    """The values of those headers or environment variables that are named like credentials."""
    values = [value for name, value in settings.items() if _SECRET_NAME.search(name)]
    return [re.sub(r"^(Bearer|Basic) ", "", value).strip() for value in values]


def answer_or_error(reply: Reply, *, cut_off: bool, truncated: str) -> Reply:
    """Apply a provider's `truncated` option. A reply with no text is never an answer."""
    if cut_off and not reply.text.strip():
        raise UnusableReply(
            "The reply was cut off before any answer, as when reasoning uses up the token limit. "
            "Raise max_tokens.",
            spent=reply,
        )
    if cut_off and truncated != "keep":
        raise UnusableReply(
            "The reply was cut off at the token limit. Raise max_tokens, or set "
            'truncated="keep" to score cut-off replies as they are.',
            spent=reply,
        )
    if not reply.text.strip():
        raise UnusableReply("The reply holds no text.", spent=reply)
    return reply


@dataclass(frozen=True, repr=False)
class Endpoint:
    """Where requests go, and with which key. The environment is read at each use."""

    base_url_env: str
    api_key_env: str
    default_base_url: str | None
    base_url: str | None = None

    def overridden(
        self,
        base_url_env: str,
        api_key_env: str,
        default_base_url: str | None,
        base_url: str | None,
    ) -> Endpoint:
        """A vendor's own endpoint, changed by a user's options."""
        # Whoever names another variable means another service, whose key must not go to this one.
        fallback = self.default_base_url if base_url_env == self.base_url_env else None
        if not re.fullmatch(r"[A-Za-z_]\w*", api_key_env, re.ASCII):
            raise InputError("api_key_env takes the name of an environment variable, not the key.")
        return Endpoint(base_url_env, api_key_env, default_base_url or fallback, base_url)

    @property
    def url(self) -> str:
        from_env = os.environ.get(self.base_url_env, "").strip()
        return self.base_url or from_env or self.default_base_url or ""

    @property
    def key(self) -> str:
        return os.environ.get(self.api_key_env, "").strip()

    @property
    def host(self) -> str:
        """Empty when the URL is no valid HTTP one."""
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.port != 0
        except ValueError:
            return ""
        return (parts.hostname or "") if valid else ""

    @property
    def public_url(self) -> str:
        """The URL without the parts that can hold a credential."""
        if not self.host:
            return ""
        parts = urlsplit(self.url)
        path = hide_secrets(parts.path.rstrip("/"), [self.key])
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"

    def secrets(self) -> list[str]:
        parts = urlsplit(self.url)
        in_query = [value for _, value in parse_qsl(parts.query)]
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        as_basic_auth = base64.b64encode(f"{user}:{password}".encode()).decode()
        return [self.key, password or user, as_basic_auth, *in_query]

    def problem(self) -> str | None:
        if not self.url:
            return f"{self.base_url_env} is not set. Set it to the API's address, or pass base_url."
        if not self.host:
            source = "base_url" if self.base_url else self.base_url_env
            return f"{source} is no valid URL. Write it like http://localhost:8000/v1."
        if not self.key and not _is_loopback(self.host):
            return f"{self.api_key_env} is not set. Set it to your key for {self.public_url}."
        if not (self.key.isascii() and self.key.isprintable()):
            return f"{self.api_key_env} holds a character that no key has. Copy the key again."
        return None

    def check(self, name: str) -> Check:
        problem = self.problem()
        key = f"{self.api_key_env} is set" if self.key else "no key is needed"
        return Check(name, problem is None, problem or f"{key} for {self.public_url}")


@dataclass(repr=False, eq=False, kw_only=True)
class HttpModel(Model):
    """A model behind a vendor's SDK. It holds settings only, so it pickles and threads share it."""

    provider: ClassVar[str]

    model: str
    endpoint: Endpoint
    max_tokens: int | None
    timeout: float
    retries: int
    truncated: str
    request_params: Mapping[str, Any]

    @staticmethod
    @abstractmethod
    def connect(**options: Any) -> Any:
        """Import the SDK, and make a client that follows no redirect. It is then reused."""

    @abstractmethod
    def open_request(
        self, client: Any, messages: Sequence[Message], **options: Any
    ) -> AbstractContextManager[Any]:
        """The SDK's `with_streaming_response.create(...)`, given `options` too."""

    @abstractmethod
    def read_reply(self, body: Any) -> Reply:
        """The answer in a JSON body. A body of another shape may raise whatever it happens to."""

    def __post_init__(self) -> None:
        self._check_options()
        self._check_params()

    def __repr__(self) -> str:
        return f"<{self.provider}:{self.model} at {self.endpoint.public_url}>"

    def body_params(self) -> dict[str, Any]:
        """The request's body, but for the model and the messages."""
        params = {**self.request_params, **(self.request_params.get("extra_body") or {})}
        options = ("extra_body", "extra_headers", "extra_query")
        return {name: value for name, value in params.items() if name not in options}

    def identity(self) -> Mapping[str, Any]:
        return {
            "provider": self.provider,
            "model": self.model,
            "base_url": self.endpoint.public_url,
            "params": self.body_params(),
            "headers": sorted(self._extra("headers")),
            "truncated": self.truncated,
        }

    def problem(self) -> str | None:
        return self.endpoint.problem()

    def send(self, messages: Sequence[Message]) -> Reply:
        if problem := self.problem():
            raise FatalCallError(problem)
        with _CONNECTING:
            client = _client(self.connect, self.endpoint.url, self.endpoint.key, os.getpid())
        response = self._response(client, messages)
        if response.status != 200:
            raise self._error_for(response)
        try:
            return self.read_reply(json.loads(response.text))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._error_for(response) from None

    def _response(self, client: Any, messages: Sequence[Message]) -> _Response:
        where = self.endpoint.public_url
        try:
            return _within(self.timeout, lambda: self._exchange(client, messages))
        except TimeoutError:
            late = f"{where} gave no whole reply within timeout={self.timeout:g} s."
            raise PassingCallError(late) from None
        except (TypeError, UnicodeError) as error:
            reason = self._quote(describe(error))
            raise UnusableReply(f"This input cannot be sent as JSON: {reason}") from None
        except Exception as error:  # Each SDK, and its HTTP library, has classes of its own.
            reason = self._quote(describe(error.__cause__ or error))
            raise PassingCallError(f"The connection to {where} failed: {reason}") from None

    def _exchange(self, client: Any, messages: Sequence[Message]) -> _Response:
        deadline = time.monotonic() + self.timeout
        options = {f"extra_{part}": self._extra(part) for part in ("headers", "query")}
        try:
            with self.open_request(client, messages, timeout=self.timeout, **options) as opened:
                return _Response.read(opened.http_response, deadline)
        except Exception as error:
            if time.monotonic() >= deadline:
                raise TimeoutError from None
            if (refusal := getattr(error, "response", None)) is None:
                raise
            return _Response.read(refusal, deadline)

    def _error_for(self, response: _Response) -> CallError:
        status, text = response.status, response.text
        said = self._quote(response.explanation(), *response.sent_secrets)
        message = f"{self.model} at {self.endpoint.public_url} answered {status}: {said}"
        if "insufficient_quota" in text or status == 402:
            return FatalCallError(f"{message} The account's quota or credit is spent.")
        if status == 413 or (status in (400, 422, 429) and _ABOUT_THE_INPUT.search(text)):
            return UnusableReply(message, spent=Reply(""))
        if status < 300:
            return PassingCallError(f"{message} That is no model's reply. Check the base URL.")
        if status in (408, 409, 429) or status >= 500:
            return PassingCallError(message, retry_after=response.retry_after())
        return FatalCallError(f"{message} {self._advice(status)}")

    def _advice(self, status: int) -> str:
        if status in (401, 403):
            return f"Check the key in {self.endpoint.api_key_env}."
        if status < 400:
            return "That is a redirect. Use the final address as the base URL."
        if status in (404, 405):
            return "Check the model's name and the base URL."
        return "Check the request's parameters."

    def _quote(self, text: str, *also_secret: str) -> str:
        extras = [*self._extra("headers").values(), *self._extra("query").values()]
        # Hidden before it is shortened, or half a key could remain.
        text = hide_secrets(text, [*self.endpoint.secrets(), *map(str, extras), *also_secret])
        return (" ".join(text.split())[:LONGEST_QUOTE] or "(no text)").rstrip(".") + "."

    def _extra(self, part: str) -> dict[str, Any]:
        return dict(self.request_params.get(f"extra_{part}") or {})

    def _check_options(self) -> None:
        if not self.model:
            raise InputError(f"Name a model, as in {self.provider}:MODEL.")
        if self.truncated not in ("fail", "keep"):
            raise InputError(f'truncated is "fail" or "keep", not {self.truncated!r}.')
        if not (isinstance(self.timeout, int | float) and 0 < self.timeout < math.inf):
            raise InputError(f"timeout is a number of seconds above 0, not {self.timeout!r}.")
        if not (isinstance(self.retries, int) and self.retries >= 0):
            raise InputError(f"retries is a whole number from 0 up, not {self.retries!r}.")

    def _check_params(self) -> None:
        for name, value in self.body_params().items():
            if value and name in _REFUSED_PARAMS:
                raise InputError(f"{name} cannot be a request parameter. {_REFUSED_PARAMS[name]}")
            try:
                json.dumps(value, allow_nan=False)
            except (TypeError, ValueError):
                raise InputError(f"The request parameter {name} must be plain JSON.") from None


@dataclass(frozen=True)
class _Response:
    status: int
    headers: Mapping[str, str]
    sent_secrets: Sequence[str]
    text: str = ""

    @classmethod
    def read(cls, http: Any, deadline: float) -> _Response:
        head = cls(http.status_code, http.headers, secrets_in(http.request.headers))
        content = bytearray()
        for piece in http.iter_bytes():
            if time.monotonic() >= deadline:
                raise TimeoutError
            content += piece
        return replace(head, text=content.decode("utf-8-sig", errors="replace"))

    def explanation(self) -> str:
        try:
            body = json.loads(self.text)
        except ValueError:
            return self.text
        with contextlib.suppress(LookupError, TypeError):
            return str(body["error"]["message"])
        return json.dumps(body, ensure_ascii=False)

    def retry_after(self) -> float | None:
        readers: list[Callable[[], float]] = [
            lambda: float(self.headers["retry-after-ms"]) / 1000,
            lambda: float(self.headers["retry-after"]),
            lambda: parsedate_to_datetime(self.headers["retry-after"]).timestamp() - time.time(),
        ]
        for read in readers:
            with contextlib.suppress(KeyError, ValueError):
                if math.isfinite(seconds := read()):
                    return max(seconds, 0.0)
        return None


def _within(seconds: float, exchange: Callable[[], _Response]) -> _Response:
    """An SDK's timeout bounds each read, which a trickling server never trips. This bounds all."""
    outcome: Future[_Response] = Future()

    def run() -> None:
        try:
            outcome.set_result(exchange())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)


@lru_cache(maxsize=32)
def _client(connect: Callable[..., Any], url: str, key: str, pid: int) -> Any:
    """`pid` keeps a forked child off its parent's connections."""
    base_url, _, query = url.partition("?")
    # The SDKs insist on a key, and given none would look for another in the environment.
    key = key or "no-key"
    return connect(
        base_url=base_url, default_query=dict(parse_qsl(query)), api_key=key, max_retries=0
    )


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
