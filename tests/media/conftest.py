import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """Two as cameras make them: signed by themselves, and for a name that is not theirs."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("tls")
    for name in ("ours", "other"):
        command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=IPCamera -days 2"
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*command.split(), *files], cwd=folder, check=True, capture_output=True)
    return folder
