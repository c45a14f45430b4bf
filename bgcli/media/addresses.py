"""Network addresses: which are allowed, and how to mention one without its password."""

import re
from urllib.parse import quote

from bgcli.errors import UsageError

# For each scheme, the protocols that ffmpeg may use on the way. None opens a local file.
_PROTOCOLS = {
    "rtsp": "rtp,udp,tcp",
    "rtsps": "rtp,srtp,udp,tcp,tls",
    "http": "http,https,tcp,tls,crypto,httpproxy",
    "https": "http,https,tcp,tls,crypto,httpproxy",
}
_SCHEME = re.compile(r"([a-z][a-z0-9+]*)://", re.IGNORECASE)
_TO_ITS_END = r"(?:.*@)?\S*?(?=[:;,.)'\"]*(?:\s|$))"
"""It runs to its line's last @, since people type passwords with spaces in them."""
_IN_TEXT = re.compile(
    r"(?:\b[hprst]{3,6}(?:[:;][/\\]+|//+)|\b(?:rtsps?|https?):(?=\S)|[a-z][a-z0-9+]*://)"
    + _TO_ITS_END,
    re.IGNORECASE,
)
"""An address by its scheme, also as it is mistyped."""
_LOGIN_COLON = r"(?!(?<=[0-9]{2}):[0-9]{2}[-:@._+/Z])(?<!\b[a-z](?=:[/\\]))(?<!\bmailto):"
"""Not that of a time of day or of a drive, which a file's name may have before an @."""
_WITHOUT_SCHEME = re.compile(
    r"(?<![^\s'\"])(?=[^\s'\"])(?!\S*\*\*\*@)"
    rf"(?:(?=\S*@)\S*?(?:{_LOGIN_COLON}|//)\S*@"  # a login
    rf"|\w+[:;]?[/\\]+\w+{_LOGIN_COLON}\S.*@"  # one with a space, after what was meant as a scheme
    r"|\S*?(?:\?\w+|password|passwd|pwd)=)" + _TO_ITS_END,
    re.IGNORECASE,
)
_WEB_LINK = re.compile(
    r"(?<![^\s(<\[])(https?://(?:[\w-]+|localhost:[0-9]+|[\w-]+\.[\w.-]+(?::[0-9]+)?)"
    r"(?!\S*(?:\b[pu]|user\w*|pass\w*|pwd?|psw|token|key|auth\w*|secret|sig\w*)=)"
    r"(?:[/?#](?:(?<=/)@|[^\s@])*+)?[,;)>\]]*)(?!\S)",
    re.IGNORECASE,
)
"""One with no login, and no field that is named like a secret."""
# Possessive, or a long address that does not fit would be tried at every split of its parts.
_PARTS = re.compile(r"(\w[\w+]*+[:;]?+/*+)(?:([^/?#]*)@)?([^/?#@;&=\s]*+)([^?#@]*+)([^@]*+)")
_HUB_FILE = re.compile(r"https://huggingface\.co/[\w./-]+")  # its secrets go in headers
_USUAL_USERS = ("admin", "root", "user", "viewer", "guest", "operator", "service")
_USUAL_WORDS = re.compile(
    r"(?:[-_.]|[0-9]{1,3}(?![0-9])|cam(?:era)?|ch(?:annels?)?|live|stream(?:ing)?|video|media|main"
    r"|sub|preview|realmonitor|profile|onvif|axis|h26[45]|mjpe?g|index|cgi|bin|amp|sdp|m3u8|ts|mkv"
    r"|mp4|flv)*",
    re.IGNORECASE,
)
_TYPED_LOGIN = re.compile(
    r"([^/:@\[]*):(?![0-9]+/|[^/?#]*@[^/?#@]*[.:][^/?#@]*/)(.*)@([^@]+)", re.DOTALL
)


def is_address(source: object) -> bool:
    return isinstance(source, str) and _SCHEME.match(source) is not None


def is_mistyped_address(name: str) -> bool:
    """Also one in quotes, or with other text before it."""
    login = re.match(rf"[^/\\:]+{_LOGIN_COLON}[^\\].*@", name, re.IGNORECASE | re.DOTALL)
    return bool(login or _IN_TEXT.search(name) or _WITHOUT_SCHEME.search(name))


def without_secrets(address: str) -> str:
    """A secret may stand anywhere, so only the host and words known to be harmless are shown."""
    if _HUB_FILE.fullmatch(address):
        return address
    if not (parts := _PARTS.fullmatch(address)) or not _IN_TEXT.match(address):
        begins = re.match(r"\w+://", address)
        return f"{begins[0] if begins else ''}***"  # an @ that may or may not end a password
    scheme, login, host, path, query = parts.groups()
    if login is not None:
        user = login.partition(":")[0]
        scheme += f"{user}:***@" if user in _USUAL_USERS else "***@"
    host = re.sub(r":(?![0-9]{1,5}$)[^\]]*$", ":***", host)  # a login whose host was left out
    steps = (
        step if len(step) < 30 and _USUAL_WORDS.fullmatch(step) else "***"
        for step in path.split("/")
    )
    return f"{scheme}{host}{'/'.join(steps)}{'?***' * bool(query)}"


def redact(text: str) -> str:
    """The text with any address in it shown without its secrets."""
    text = _IN_TEXT.sub(lambda found: without_secrets(found[0]), text)
    return _WITHOUT_SCHEME.sub("***", text)


def redact_but_links(text: str) -> str:
    """For a user's own words, in which links to web pages must stay whole."""
    parts = _WEB_LINK.split(text)
    parts[::2] = map(redact, parts[::2])
    return "".join(parts)


def address_options(address: str, timeout: float) -> tuple[str, dict[str, str]]:
    """An address that the user named as FFmpeg wants it, and the options to open it with."""
    scheme, _, rest = address.partition("://")
    scheme = scheme.lower()
    if scheme not in _PROTOCOLS:
        raise UsageError(
            f"cannot read {without_secrets(address)}: use an rtsp, rtsps, http or https address, "
            "or pipe the stream to standard input and name it -"
        )
    options = {"protocol_whitelist": _PROTOCOLS[scheme], "timeout": str(int(timeout * 1e6))}
    if scheme == "rtsp":
        options["rtsp_flags"] = "prefer_tcp"  # UDP loses packets whenever we are busy
    elif scheme.startswith("http"):
        options |= {"reconnect": "1", "reconnect_delay_max": "4"}  # resumes a download
    # ffmpeg would take part of a password with / or # in it for the host, and print that.
    if login := _TYPED_LOGIN.fullmatch(rest):
        rest = f"{login[1]}:{quote(login[2], safe='%')}@{login[3]}"
    return f"{scheme}://{rest}", options
