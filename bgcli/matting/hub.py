"""The default person segmenter, from the Hugging Face hub."""

import errno
import hashlib
import logging
from pathlib import Path

from bgcli.errors import BgcliError

REPOSITORY = "onnx-community/mediapipe_selfie_segmentation"
FILE = "onnx/model.onnx"
REVISION = "be49485c8e027524be38591817fc5cd31bd9d00e"
SHA256 = "3241ac4ad8aa35bdaf33946776db29f7c283a413aa0b0dacb9483594b4531aad"
ADDRESS = f"https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{FILE}"
_CACHE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.ENOTDIR)

log = logging.getLogger("bgcli")


class ModelUnavailable(BgcliError):
    """The message is only the cause."""

    remedy = f"fetch {ADDRESS} and give it as --model"


class RuntimeMissing(ModelUnavailable):
    remedy = "install it, or use Python 3.14"


def default_model() -> Path:
    """The file in the hub's cache. The hub is asked only if it is missing or damaged."""
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    if isinstance(cached, str) and _is_intact(cached):
        return Path(cached)
    if hub.constants.HF_HUB_OFFLINE:
        raise ModelUnavailable("HF_HUB_OFFLINE is set")
    log.info("downloading the person model %s (0.5 MB, Apache-2.0), once", REPOSITORY)
    try:
        # A download is tried again for half a minute, which nobody who is offline should wait for.
        hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, FILE, revision=REVISION), token=False)
        path = hub.hf_hub_download(
            REPOSITORY, FILE, revision=REVISION, token=False, force_download=isinstance(cached, str)
        )
    except Exception as error:
        raise ModelUnavailable(_cause(error)) from error
    if not _is_intact(path):
        raise ModelUnavailable("the hub sent another file than expected")
    return Path(path)


def _cause(error: BaseException) -> str:
    """The client wraps a refusal, and a full or read-only cache, in errors of its own."""
    if (response := getattr(error, "response", None)) is not None:
        return f"the hub refused it with status {response.status_code}"
    if isinstance(error, OSError) and error.errno in _CACHE_ERRORS:
        return f"the hub's cache cannot be written: {error.strerror}"
    return _cause(error.__cause__) if error.__cause__ else "the hub cannot be reached"


def _is_intact(path: str) -> bool:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() == SHA256
