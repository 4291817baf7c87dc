"""Secrets known by their form or their place: an issuer's prefix, a key block, a URL, a header, a command line.

detect-secrets knows fewer of these, and its detectors import an HTTP client, which every command would wait for.
"""

import re
from collections.abc import Iterator

from .values import Span, is_placeholder, lazily

# The start of a word, also after a line break that JSON has escaped.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_KEY_BLOCK = "[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_ISSUED = (
    # OpenAI, Anthropic and those who copy them. A branch named sk-12-some-words has no long or mixed part.
    r"sk-(?=[\w-]{0,60}?(?:[A-Za-z0-9]{20}|[a-z0-9][A-Z]|[0-9a-f]{8}-[0-9a-f]{4}-))[\w-]{20,}",
    r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}",
    r"x(?:ox[abeprs]|app)-[A-Za-z0-9-]{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",
    r"(?:hf_|gsk_|xai-|pplx-|r8_|npm_|dop_v1_|shp(?:at|ss|ca|pa)_|lin_api_|ntn_|AGE-SECRET-KEY-)[A-Za-z0-9]{30,}",
    r"(?:dckr_pat_|hv[sb]\.|sq0(?:csp|atp)-|glsa_|glrt-|PMAK-|sbp_|tskey-|nvapi-|ATATT|dp\.pt\.)(?=[\w-]{0,60}\d)[\w=-]{24,}",
    r"dapi[0-9a-f]{32}\b",
    r"pypi-Ag[\w-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,}|\d{8,10}:AA[\w-]{30,}",
    r"(?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",  # a JSON web token
)
_ARGUMENT = r"""(?:'([^'\n]{3,200})'|"([^"\n]{3,200})"|(?!-)([^\s"'`\\]{4,200}))"""
_OPTIONS = r"\b[^\n|;&]{0,160}? "
# The last group that matches is the secret. The words before a pattern are those of which a match must hold one.
_RULES = [
    (hints, lazily(pattern, re.ASCII | re.DOTALL))
    for hints, pattern in (
        (
            ("private key",),
            rf"(-----BEGIN {_KEY_BLOCK}(?:(?:(?!-----BEGIN).){{0,20000}}?-----END {_KEY_BLOCK}"
            r"|(?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{16,}+)++))",
        ),
        ((), rf"{_START}({'|'.join(_ISSUED)})"),
        (("@",), r"://[^\s:/\[\"]{0,200}:(?!\d{1,5}[/?#])([^\s\"@]{1,300}(?:@[^\s/\"@]{1,100}){0,9})@(?=[\w\[])"),
        (("@",), r"https?://([A-Za-z0-9]{32,200})@"),
        (("@tcp(",), r"\w:([^\s:\"@]{1,200})@tcp\("),
        (("hooks.slack",), r"hooks\.slack\.com/services/([\w/]{20,})"),
        (("/api/webhooks/",), r"/api/webhooks/\d{1,30}/([\w-]{30,})"),
        (("sig=", "signature="), r"[?&](?:sig|X-(?:Amz|Goog)-Signature)=([\w%+/=-]{20,})"),
        (
            ("bearer", "authorization"),
            r"(?i:bearer (?=[\w.~+/=-]{0,200}\d)|authorization: (?:basic|token) )([\w.~+/=-]{16,})",
        ),
        (("cookie:",), r"(?i:cookie:[^\n]{0,200}?(?:sess(?:ion)?_?(?:id)?|sid))=([\w.%+/=-]{16,})"),
        (("mysql", "mariadb"), rf"(?:mysql(?:dump|admin)?|mariadb){_OPTIONS}-p{_ARGUMENT}"),
        (("sshpass", " login "), rf"(?:sshpass(?= -p)|(?:docker|podman|az) login){_OPTIONS}-p ?{_ARGUMENT}"),
        (("redis-cli",), rf"redis-cli{_OPTIONS}-a {_ARGUMENT}"),
        (("curl",), rf"""curl{_OPTIONS}(?:-u|--user) ["']?[\w.@-]{{1,80}}:([^\s"'`\\]{{4,200}})"""),
        (("identified ",), r"""(?i:identified (?:with \w{1,40} )?by) ["']([^"'\n]{1,200})["']"""),
        (("identified by",), r"IDENTIFIED BY (?!PASSWORD|RANDOM)([\w#$!]{4,200})"),
        (("password",), r"(?i:(?:user|role) \S{1,80} (?:\w{1,20} ){0,4}password) '([^'\n]{1,200})'"),
        (("mongo",), rf"mongo(?:sh|dump|restore)?{_OPTIONS}-p {_ARGUMENT}"),
        (("sqlcmd", "zip ", "mosquitto"), rf"(?:sqlcmd|zip|mosquitto_[ps]ub){_OPTIONS}-P ?{_ARGUMENT}"),
        (("ldap",), rf"ldap(?:search|add|modify|delete|whoami){_OPTIONS}-w {_ARGUMENT}"),
        (("7z", "rar "), rf"\b(?:7za?|(?:un)?rar){_OPTIONS}-p{_ARGUMENT}"),
        (("smbclient",), rf"""smbclient{_OPTIONS}-U ["']?[\w.\\/-]{{1,80}}%([^\s"'`]{{4,200}})"""),
        (("htpasswd",), rf"htpasswd -\w{{0,4}}b\w{{0,4}} (?:\S{{1,200}} ){{1,2}}{_ARGUMENT}(?= ?(?:[\n|>]|\Z))"),
        (("sqlplus",), r"sqlplus (?:-\w{1,9} )?\w{1,80}/([^\s@]{4,200})"),
        (("net user ",), rf"net user \w{{1,80}} {_ARGUMENT} /add"),
        ((" pass:",), rf"-pass(?:in|out|word)? pass:{_ARGUMENT}"),
        (("chpasswd",), r"""echo ["']?[\w.-]{1,80}:([^\s"']{4,200})["']? ?\| ?(?:sudo )?chpasswd"""),
        (
            ("sudo -s", "-stdin"),
            rf"echo (?:-n )?{_ARGUMENT} ?\| ?(?:sudo -S|[^\n|]{{0,160}}?(?:password-|passwd --)stdin)",
        ),
        (("securestring",), rf"ConvertTo-SecureString (?:-String )?{_ARGUMENT} -AsPlainText"),
        (
            ("phrase", "mnemonic"),  # of a wallet: twelve words or more
            r"(?i:phrase|mnemonic)(?: is|:| ?=) ?[\"']?((?:(?!(?:the|and|for|with) )[a-z]{3,8} ){11,23}[a-z]{3,8})\b",
        ),
        (("app password",), r"(?i:app password)[^\n.]{0,80}?(?: is|:) ((?:[a-z]{4} ){3}[a-z]{4})(?! ?\w)"),
        (
            ("password",),  # typed into a form by a test
            r"""(?i:password)\]?["']\)\.(?:fill|type|send_?[kK]eys)\(["']([^"'\n]{4,200})["']""",
        ),
        (("getconnection(",), r"""getConnection\([^,\n]{1,200}, ?"[^"\n]{1,80}", ?"([^"\n]{4,200})"\)"""),
        (("openssl",), rf"openssl (?:enc|aes){_OPTIONS}-k {_ARGUMENT}"),
        (("gh secret set",), rf"gh secret set{_OPTIONS}(?:-b|--body) {_ARGUMENT}"),
        (
            ("login(", "auth", "credential"),  # a name and its password, by position
            r"""(?:\blogin|[Aa]uth(?: ?= ?)?|Credentials?)\(["'][^"'\s]{1,80}["'], ?["']([^"'\n]{4,200})["']\)""",
        ),
    )
]


def known_forms(text: str, lowered: str) -> Iterator[Span]:
    for hints, pattern in _RULES:
        if not hints or any(map(lowered.__contains__, hints)):
            for match in pattern().finditer(text):
                if not is_placeholder(match[secret := match.lastindex or 0]):
                    yield match.span(secret)
