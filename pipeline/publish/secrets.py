"""What a secret looks like, kind by kind."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    TOKEN = "access tokens"
    EMAIL = "e-mail addresses"
    ADDRESS = "private addresses"
    ACCOUNT = "account names"


class Rule(NamedTuple):
    kind: Kind
    hint: str
    """A quick test in RE2's syntax, which every text that the pattern matches passes."""
    pattern: str
    """Its group `secret` is replaced. Its repeats are bounded, so that it takes linear time."""
    holds: Callable[[re.Match[str]], bool] = bool
    """What else must be true of a match."""


# A word can follow a colour code, or the `n` of an escaped line end, since tool arguments are JSON.
START = r"(?:(?<=\\[nrt])|(?<=[\d\[][mK])|(?<![A-Za-z0-9\\])|(?<=\\\\))"
_COLOUR = r"(?:(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|\\e)\[[\d;]{0,20}[mK])"
_SPACE = rf"(?:[ \t]|\\t|{_COLOUR})"
_QUOTE = r"(?:\\{0,3}[\"'])"
_VALUE = r"[^\s\"'\\\x1b]"
_TOKEN = (
    r"(?:hf|api_org|gh[pousr]|gsk|fw|npm|r8)_[A-Za-z0-9]{20,}|(?:github_pat_|wandb_v1_)\w{20,}"
    r"|(?:sk|xai|nvapi|glpat|pypi|xox[abeprs])-[\w-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}"
    r"|eyJ[\w-]{8,999}\.[\w-]{8,}\.[\w-]{8,}"
)
_TOKEN_HINT = re.sub(r"\{\d+,?\d*\}", "{8}", _TOKEN.partition(r"\.")[0])  # long repeats make RE2 slow
_PASSWORD = r"passw(?:or)?d|passphrase"
_SURE_NAME = rf"(?i:(?:api|access|secret|private)[_-]?key|secret|{_PASSWORD})"
_NAME = rf"(?:{_SURE_NAME}|(?i:token|credentials?|auth)|_KEY|_PASS|_PWD|_PAT)"
# As in `NAME = `, `"NAME": `, `["NAME"] = `, `("NAME", ` and `name: str = `.
_GIVEN = rf"(?:{_QUOTE}?\]?{_SPACE}{{0,40}}(?:: ?[\w\[\]| ]{{3,20}}=|[:=])|{_QUOTE},){_SPACE}{{0,40}}"
_PLACEHOLDER = re.compile(r"^[<{$%]|\.\.\.|(?i:your|xxxx|example|changeme|placeholder)|^\*+$|^REDACTED_")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_CODE = re.compile(r"[A-Za-z_][\w.]*(?:[(\[].*|[,;:)\]}]*)")
_PRIVATE_V4 = (
    r"(?:10\.\d{1,3}|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))"
    r"\.\d{1,3}\.\d{1,3}"
)
_PRIVATE_V6 = r"(?i:f[cd][0-9a-f]{2}|fe80)(?::[0-9a-fA-F]{0,4}){2,7}"
_PRIVATE_HOST = r"ip-(?:10|172|192)(?:-\d{1,3}){3}"
_HOMES = r"[/\\](?:home\d*|[Uu]sers?|scratch\d*|people|u)[/\\]+"
_ACCOUNT = r"[^\W\d][\w-]{0,63}(?:\.(?!py\b|h\b|cu\b)\w{1,63}){0,3}"
# The logins that systems and clouds' images come with. They name nobody, and kernels use them in include paths.
_STOCK_ACCOUNT = re.compile(
    "root|ubuntu|debian|centos|ec2-user|sagemaker-user|azureuser|opc|paperspace|shadeform|jovyan|jupyter|vscode|runner"
)
_SHARED_FOLDERS = (
    r"(?:dataset|model|cache|tmp|shared?|checkpoint|input|output|result|log|train|test|user|home)s?"
)


def looks_random(value: str) -> bool:
    """Whether the text looks random: it is long and has digits all through it, or few of its letters make words."""
    if len(value) < 16 or not re.search("[A-Za-z]", value):
        return False
    pieces = re.split(r"[_./-]", value)
    has_long_piece = any(len(piece) >= 12 and not piece.isalpha() for piece in pieces)
    return has_long_piece or sum(map(len, _WORD.findall(value))) < 0.7 * len(re.findall("[A-Za-z]", value))


def _is_given_a_secret(match: re.Match[str]) -> bool:
    """Whether a name is assigned a secret. After `password` any literal is one; after `token`, only a random one."""
    value = match["secret"]
    if _PLACEHOLDER.search(value):
        return False
    if not re.fullmatch(_SURE_NAME, match["name"]):
        return looks_random(value) and not re.search(r"[(\[{]", value)
    is_literal = bool(match["quote"]) or not _CODE.fullmatch(value)
    return is_literal or (
        not re.search(r"[(\[]", value) and (looks_random(value) or bool(re.search(r"\d", value)))
    )


def _names_a_person(match: re.Match[str]) -> bool:
    return not _STOCK_ACCOUNT.fullmatch(match["secret"])


def _after(hint: str, lead: str, value: str = f"{_VALUE}{{6,999}}") -> Rule:
    """A value that its place shows to be a secret."""
    return Rule(
        Kind.TOKEN,
        hint,
        rf"(?:{lead}){_COLOUR}?{_QUOTE}?(?P<secret>{value})",
        lambda match: not _PLACEHOLDER.search(match["secret"]),
    )


_FLAG = rf"--(?:\w{{1,20}}-)?(?:api[_-]key|token|secret|{_PASSWORD})"
_LOGIN = r"(?:wandb|swanlab) login"
RULES = (
    Rule(
        Kind.TOKEN,
        "PRIVATE KEY-----",
        r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w+/=\s]|\\[nr])*(?:-----END [A-Z ]*-----)?)",
    ),
    Rule(Kind.TOKEN, _TOKEN_HINT, rf"{START}(?P<secret>{_TOKEN})"),
    _after(
        r"[?&](?:\w*_)?(?:key|token|sig)=", r"[?&](?:\w{1,20}_)?(?:key|token|sig)=", r"[\w%+/.=-]{12,999}"
    ),
    _after(
        "(?i:authorization)",
        rf"(?i:authorization){_GIVEN}{_QUOTE}?(?i:basic|token|bearer|apikey) +",
        r"[\w+/.=~-]{8,999}",
    ),
    _after("(?i:bearer) ", r"(?i:bearer) +(?=[A-Za-z_+/.-]{0,99}\d)", r"[\w+/.=~-]{16,999}"),
    _after(_FLAG, rf"{_FLAG}(?: +|=)(?!-)"),
    _after(_LOGIN, rf"{_LOGIN}(?: +--\w{{1,20}}){{0,3}} +", r"[\w-]{16,999}"),
    _after("curl ", rf"curl (?:(?!\\n).){{0,300}}?(?<= )(?:-u|--user)[ =]*{_QUOTE}?[\w.@-]{{1,64}}:"),
    _after("sshpass", "sshpass -p *"),
    _after(r"login\s", rf"login[ \t]+{_VALUE}{{1,99}}(?:\s|\\[nt]){{1,9}}password[ \t]+"),
    Rule(
        Kind.TOKEN,
        rf"{_NAME}[\\\"'\]]*(?:[ \t]|\\t|{_COLOUR})*[:=,]",
        rf"(?P<name>{_NAME}){_GIVEN}(?P<quote>{_QUOTE})?(?P<secret>{_VALUE}{{6,999}})",
        _is_given_a_secret,
    ),
    Rule(Kind.TOKEN, r"://[^\s/@:]+:[^\s/@]+@", r"://(?P<secret>[^\s/@:\"]+:[^\s/@\"]+)@"),
    # `@` also multiplies matrices and decorates functions, as in `x@self.fc` and `q@k.to(...)`.
    Rule(
        Kind.EMAIL,
        r"[\w.+-]@[\w-]+\.",
        rf"{START}(?<![.+_-])(?P<secret>[\w.+-]{{1,64}}@(?!self\.|tl\.|torch\.)(?:[\w-]{{1,63}}\.){{1,9}}"
        r"(?i:com|org|net|edu|gov|mil|dev|info|biz|app|xyz|tech|cloud|example|test|(?!mt)[a-z]{2}))(?![\w(\[])",
    ),
    Rule(
        Kind.ADDRESS,
        _PRIVATE_V4,
        rf"{START}(?<!\.)(?<!==)(?P<secret>{_PRIVATE_V4})(?!\.?\d)",  # versions look the same
    ),
    Rule(Kind.ADDRESS, _PRIVATE_V6, rf"{START}(?<!:)(?P<secret>{_PRIVATE_V6})(?!\w)"),
    Rule(
        Kind.ADDRESS,
        rf"{_PRIVATE_HOST}|\.(?:internal|corp|lan|cluster\.local)\b",
        rf"{START}(?<![.-])(?P<secret>(?=[\w.]{{0,253}}[\d-])(?:[\w-]{{1,63}}\.){{1,9}}"
        rf"(?:internal|corp|lan|cluster\.local)(?![\w(.])|{_PRIVATE_HOST})",
    ),
    Rule(
        Kind.ACCOUNT,
        r":[/\\]+Users[/\\]",
        r":[/\\]{1,4}Users[/\\]{1,4}(?P<secret>[\w.'-]{1,30}(?: [\w.'-]{1,30}){1,3})(?=/|\\[^nrt\"]|\\\\)",
    ),
    Rule(
        Kind.ACCOUNT,
        rf"{_HOMES}|torchinductor_|pytest-of-",
        rf"(?:{_HOMES}(?:(?:users?|gpfs|home)/)?|torchinductor_|pytest-of-)(?P<secret>{_ACCOUNT})",
        _names_a_person,
    ),
    Rule(
        Kind.ACCOUNT,
        r"/(?:data|raid|nfs)\d*/",
        rf"{START}(?<![._}})/-])(?:/mnt)?/(?:data|raid|nfs)\d*/(?!{_SHARED_FOLDERS}/)(?P<secret>{_ACCOUNT})(?=/)",
        _names_a_person,
    ),
)
