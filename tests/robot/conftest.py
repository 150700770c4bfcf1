import socket

import pytest


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """Every look-up and connection is recorded and refused before it starts."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert not attempts
