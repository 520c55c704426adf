"""Kubernetes gives each pod variables that are named after the Services beside it."""

import pytest

from service import settings


def service_links(name, protocol, address):
    prefix = name.upper().replace("-", "_")
    url = f"{protocol}://[{address}]:80" if ":" in address else f"{protocol}://{address}:80"
    port = f"{prefix}_PORT_80_{protocol.upper()}"
    return {
        f"{prefix}_SERVICE_HOST": address,
        f"{prefix}_SERVICE_PORT": "80",
        f"{prefix}_SERVICE_PORT_HTTP": "80",
        f"{prefix}_PORT": url,
        port: url,
        f"{port}_PROTO": protocol,
        f"{port}_PORT": "80",
        f"{port}_ADDR": address,
    }


@pytest.mark.parametrize(
    ("protocol", "address"), [("tcp", "10.0.0.7"), ("udp", "10.0.0.7"), ("sctp", "fd00::7")]
)
def test_service_links_change_no_setting(pfws, monkeypatch, protocol, address):
    before = settings.load().model_dump()
    for name in ("pfws", "pfws-database", "pfws-admin", "pfws-api", "pfws-demo", "pfws-workers"):
        for variable, value in service_links(name, protocol, address).items():
            monkeypatch.setenv(variable, value)
    assert settings.load().model_dump() == before
    assert settings.load(port=9000).port == 9000
    assert pfws("migrate").status == pfws("keys list").status == 0


@pytest.mark.parametrize("port", ["80o0", "localhost:8000", "http://localhost:8000", "tcp://8000"])
def test_a_mistyped_port_is_still_an_error(pfws, monkeypatch, port):
    monkeypatch.setenv("PFWS_PORT", port)
    assert "PFWS_PORT" in pfws("migrate").error
