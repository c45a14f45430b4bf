from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """Public research footage, which its licences keep out of the repository."""
    if not DATA.is_dir():
        pytest.skip("the evaluation data is not beside the checkout")
    return DATA
