import pytest

from steel.bench import results


@pytest.fixture
def suites():
    """The measured results that come with Steel and that the Performance page shows."""
    return results.load()
