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
# Up to the last @, since people type passwords that hold @, / or a space unescaped.
_LOGIN = re.compile(r"(://[^/:\s]*:).*@", re.DOTALL)
_TYPED_LOGIN = re.compile(
    r"([^/:@\[]*):(?![0-9]+/|[^/?#]*@[^/?#@]*[.:][^/?#@]*/)(.*)@([^@]+)", re.DOTALL
)
_SECRET_FIELD = re.compile(
    r"((?:pass|pwd|pas\b|token|key|auth|secret|sig|credential)[\w-]*=)[^&\s]*|([?&]p=)[^&\s]*",
    re.IGNORECASE,
)


def is_address(source: object) -> bool:
    return isinstance(source, str) and _SCHEME.match(source) is not None


def redact(text: str) -> str:
    """The text with the passwords and tokens of any address in it starred out."""
    head, mark, tail = _LOGIN.sub(r"\1***@", text).partition("://")
    return head + mark + _SECRET_FIELD.sub(r"\1\2***", tail)


def address_options(address: str, timeout: float) -> tuple[str, dict[str, str]]:
    """An address that the user named as FFmpeg wants it, and the options to open it with."""
    scheme, _, rest = address.partition("://")
    scheme = scheme.lower()
    if scheme not in _PROTOCOLS:
        raise UsageError(
            f"cannot read {redact(address)}: use an rtsp, rtsps, http or https address, "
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
