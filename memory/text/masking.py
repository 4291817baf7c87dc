"""Secrets are masked in all that is stored. Hashes and UUIDs look as random, so no rule goes by entropy."""

import re

MASK = "[secret masked]"
MASKED = f"What looks like a secret is stored as {MASK}."

# The start of a word, also after a line break that JSON has escaped.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_HAS_DIGIT = r"(?=[\w.~+/=-]{0,200}\d)"
_KEY_BLOCK = "[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_ISSUED = (
    r"sk-(?:(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}|[a-z]{20,})",  # OpenAI, Anthropic and those who copy them
    r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}",
    r"x(?:ox[abeprs]|app)-[A-Za-z0-9-]{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",
    r"(?:hf_|gsk_|xai-|pplx-|r8_|npm_|dop_v1_|shpat_|lin_api_|ntn_|AGE-SECRET-KEY-)[A-Za-z0-9]{30,}",
    r"pypi-Ag[\w-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,}|\d{8,10}:AA[\w-]{30,}",
    r"(?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",  # a JSON web token
)
_KEY_LABEL = r"(?i:(?:api[ _-]?key|(?:access|secret|private|account)[ _-]?key|secret|[a-z][_-]token)(?:_[a-z]{1,12})?)"
_PASSWORD_LABEL = r"(?i:passw(?:or)?d|secret_key)"
_IS = r"""(?:(?:\\?["']|\*\*)?[ \t]{0,40}[:=](?:\*\*)?[ \t]{0,40}| is )"""
_QUOTE = r"""(?:\\?["'`])"""
_RANDOM = rf"{_HAS_DIGIT}([\w~+/=-][\w.~+/=-]{{14,}}[\w=])(?![\w(])"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_NO_PLACEHOLDER = r"(?!\$[{(]|\$[A-Z_]+\b|%s|%\(|[<{*\[])"
# In each pattern, the last group is the secret. The words before it are those of which a match must hold one.
_RULES = [
    (hints, re.compile(pattern, re.ASCII | re.DOTALL))
    for hints, pattern in (
        (
            ("private key",),
            rf"(-----BEGIN {_KEY_BLOCK}(?:(?:(?!-----BEGIN).){{0,20000}}?-----END {_KEY_BLOCK}"
            r"|(?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{16,}+)++))",
        ),
        ((), rf"{_START}({'|'.join(_ISSUED)})"),
        (
            ("@",),
            rf"://[^\s:/\[]{{0,200}}:(?!\d{{1,5}}[/?#]){_NO_PLACEHOLDER}([^\s\"@]{{1,300}}(?:@[^\s/\"@]{{1,100}})*)@(?=[\w\[])",
        ),
        (("hooks.slack",), r"hooks\.slack\.com/services/([\w/]{20,})"),
        (("bearer", "authorization"), rf"(?i:bearer {_HAS_DIGIT}|authorization: (?:basic|token) )([\w.~+/=-]{{16,}})"),
        (("passw", "secret_key"), rf"""{_PASSWORD_LABEL}{_IS}{_QUOTE}{_NO_PLACEHOLDER}([^\s"'`\\]{{6,200}})"""),
        (("passw",), rf"""(?:PASSW(?:OR)?D|(?<![ (])(?i:password))={_NO_PLACEHOLDER}([^\s"'\\&;,()]{{6,}}+)(?!\()"""),
        (("key", "secret", "token"), rf"(?:{_KEY_LABEL}{_IS}|--(?:token|api-key) ){_QUOTE}?{_RANDOM}"),
        (("token",), rf"(?i:token){_IS}{_QUOTE}?(?!{_UUID}){_RANDOM}"),
    )
]


def mask(text: str) -> str:
    lowered = text.lower()
    for hints, pattern in _RULES:
        if not hints or any(hint in lowered for hint in hints):
            text = pattern.sub(_masked, text)
    return text


def has_secret(text: str) -> bool:
    return mask(text) != text


def _masked(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start(1)] + MASK + match.string[match.end(1) : match.end()]
