import pytest

from bgcli.media.addresses import address_options, redact


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:hunter2@camera/stream",
        "RTSP://admin:hun@ter2@camera:554/stream",
        "rtsp://admin:hun/ter2@camera/stream",
        "rtsp://admin:hun ter2@camera/stream",
        "http://camera/video.cgi?user=admin&pwd=hunter2&size=2",
        "http://camera/live?u=admin&p=hunter2",
        "rtsp://camera/user=admin_password=hunter2_channel=1",
        "https://camera/live.m3u8?access_token=hunter2",
    ],
)
def test_passwords_are_starred_out(address):
    shown = redact(f"cannot read {address} (refused)")
    assert "hun" not in shown and "ter2" not in shown
    assert "camera" in shown and shown.endswith("(refused)")


@pytest.mark.parametrize(
    ("typed", "passed"),
    [
        ("a:p@s/s#1@10.0.0.2:554/live", "a:p%40s%2Fs%231@10.0.0.2:554/live"),
        ("a:p%40s@camera/live", "a:p%40s@camera/live"),
        ("a:pass@10.0.0.2/me@home", "a:pass@10.0.0.2/me@home"),
        ("camera:8080/me@home", "camera:8080/me@home"),
    ],
)
def test_a_password_may_be_typed_as_it_is(typed, passed):
    assert address_options(f"RTSP://{typed}", 1)[0] == f"rtsp://{passed}"


def test_other_text_is_left_alone():
    for text in ("key=value a@b.mp4", "http://camera:8080/live?size=2"):
        assert redact(text) == text
