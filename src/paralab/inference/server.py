"""A model behind an OpenAI-compatible server, such as Ollama, vLLM or llama.cpp."""

import ipaddress
import logging
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar
from urllib.parse import urlsplit

import openai

from paralab.config import build_settings, require
from paralab.errors import ParalabError
from paralab.inference.paraphraser import Paraphraser, refuse_by_size
from paralab.inference.prompts import messages, wording_in
from paralab.inference.selection import Candidate, Draw
from paralab.inference.settings import DecodingSettings, Preset, SearchSettings

log = logging.getLogger(__name__)

_FILTERED = re.compile("content.(filter|policy)|invalid_prompt")
KEY = "PARALAB_API_KEY"
MAX_TOKENS = 2048  # of a reply, with room for a model that thinks first


@dataclass
class ServerDecodingSettings(DecodingSettings):
    """How a server's model writes.

    Args:
        search: Each sample is a request. A server has no beam, so only greedy differs: it is one
            request, at a temperature of 0.
        prompt: The instruction. With null, the usual one.
        requests: How many are under way at a time.
        retries: Of a request that met a rate limit, a fault of the server's, or no reply.
        timeout: Seconds to wait for a reply.
    """

    search: SearchSettings = field(default_factory=lambda: SearchSettings("sample", 4))
    prompt: str | None = None
    requests: int = 4
    retries: int = 5
    timeout: float = 300

    def __post_init__(self) -> None:
        require(1 <= self.requests <= 256, "requests must be from 1 to 256")
        require(self.retries >= 0 and self.timeout > 0, "retries and timeout must be positive")

    def departures(self, preset: Preset) -> dict[str, Any]:
        """With nothing to choose by, a second sample would be wasted."""
        return super().departures(preset) | ({"search.width": 1} if preset == "paper" else {})


@dataclass(repr=False, eq=False)
class ServerParaphraser(Paraphraser):
    url: str
    model: str
    decoding: ServerDecodingSettings = field(kw_only=True)
    reads_ahead: ClassVar[int] = 32

    def refusal(self, text: str) -> str | None:
        return refuse_by_size(text)

    @property
    def _is_english(self) -> bool:
        return self.decoding.selection.enabled  # the checks are, whatever the model is

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        search = self.decoding.search.widened(n)
        width = 1 if search.strategy == "greedy" else search.width
        seeds = [(seed + k) % 2**31 for k in range(width)]
        with self._client() as client:
            pool = ThreadPoolExecutor(self.decoding.requests)
            try:
                asked = [pool.map(partial(self._ask, client, text), seeds) for text in texts]
                found = [[Candidate(reply, 1.0) for reply in replies if reply] for replies in asked]
            finally:  # after a fault, or Ctrl-C, nothing more is sent
                pool.shutdown(wait=False, cancel_futures=True)
        return list(map(Draw.of, found))

    def _ask(self, client: openai.OpenAI, text: str, seed: int) -> str:
        """One candidate, since many servers ignore or refuse `n`. It may be empty."""
        search = self.decoding.search
        whole = text.encode("utf-8", "replace").decode()  # JSON can spell half a character
        try:
            reply = client.chat.completions.create(
                model=self.model,
                messages=messages(whole, self.decoding.prompt),  # type: ignore[arg-type]
                temperature=0 if search.strategy == "greedy" else search.temperature,
                seed=seed,
                max_completion_tokens=MAX_TOKENS,
            )
            return _wording(reply, text)
        except openai.OpenAIError as error:
            if isinstance(error, openai.BadRequestError) and _FILTERED.search(str(error.body)):
                return ""  # one sentence must not stop a whole file
            raise ParalabError(self._explained(error)) from None  # its cause may hold the key
        except (AttributeError, TypeError, ValueError):
            raise ParalabError(
                f"{self.url} sent something that is no chat completion. Check the address, which "
                "usually ends in /v1."
            ) from None

    def _explained(self, error: openai.OpenAIError) -> str:
        status, body = getattr(error, "status_code", 0), getattr(error, "body", None) or error
        said = str(body.get("message", body) if isinstance(body, dict) else body)
        said = " ".join(said.replace(self._key or "\0", "[the key]").split())[:300]
        if isinstance(error, openai.APITimeoutError):
            return f"{self.url} did not reply in time. Raise --decoding.timeout."
        if isinstance(error, openai.APIConnectionError):
            return f"Cannot reach {self.url}. Start the server, or check its address."
        advice = {
            401: f"Put its key in {KEY}.",
            403: f"Put its key in {KEY}.",
            404: "Check the model's name, and the address, which usually ends in /v1.",
            429: "Wait, or lower --decoding.requests.",
        }.get(status, "")
        cause = f"{status}: {said}" if status else said
        return f"{self.url} refused a request for {self.model} ({cause}). {advice}".strip()

    @property
    def _is_openai(self) -> bool:
        return urlsplit(self.url)[:2] == ("https", "api.openai.com")

    @property
    def _key(self) -> str:
        """OpenAI's key goes to OpenAI alone."""
        theirs = os.environ.get("OPENAI_API_KEY", "") if self._is_openai else ""
        return (os.environ.get(KEY) or theirs).strip()

    def _client(self) -> openai.OpenAI:
        """It follows no redirect, and reaches this machine through no proxy."""
        if not (self._key.isascii() and self._key.isprintable()):
            raise ParalabError(f"The key in {KEY} has a character that no key has.")
        # The client takes these from the environment, where they were put for OpenAI.
        ambient = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = ["OpenAI-Organization", "OpenAI-Project", *(h.partition(":")[0] for h in ambient)]
        headers: Any = {} if self._is_openai else {name.strip(): openai.omit for name in names}
        headers = {
            name: value for name, value in headers.items() if name.lower() != "authorization"
        }
        key = self._key or "none"
        return openai.OpenAI(
            base_url=self.url,
            api_key=key,
            default_headers=headers | {"Authorization": f"Bearer {key}"},
            max_retries=self.decoding.retries,
            timeout=self.decoding.timeout,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not _is_loopback(urlsplit(self.url).hostname)
            ),
        )


def _wording(reply: Any, source: str) -> str:
    if fault := getattr(reply, "error", None):  # some gateways send theirs as a success
        raise openai.OpenAIError(fault)
    for choice in reply.choices:
        if choice.finish_reason == "length":
            log.warning("A reply was cut off at %d tokens, so it is not used.", MAX_TOKENS)
        elif choice.finish_reason != "content_filter":
            return wording_in(choice.message.content or "", source)
    return ""


def _is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host or "")
        return address.is_loopback or address.is_unspecified
    return f".{host}".endswith(".localhost")


def connect(address: str, overrides: dict[str, Any]) -> ServerParaphraser:
    """The model named URL#MODEL. Nothing is sent until there is a sentence to reword."""
    url, _, model = address.partition("#")
    if "@" in url or "?" in url:  # a model's name goes into results and progress files
        raise ParalabError(f"A server's address may hold no password or query. Put a key in {KEY}.")
    try:
        is_whole = bool(model and urlsplit(url).hostname and urlsplit(url).port != 0)
    except ValueError:
        is_whole = False
    if not is_whole or re.search(r"\s", url):
        raise ParalabError("Name a server and its model, as in http://localhost:8000/v1#MODEL.")
    return ServerParaphraser(url, model, decoding=build_settings(ServerDecodingSettings, overrides))
