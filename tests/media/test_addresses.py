import random

import pytest

from bgcli import UsageError
from bgcli.cli.console import one_line
from bgcli.media import open_video
from bgcli.media.addresses import address_options, redact, without_secrets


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
        "http://camera/video.cgi?pw=hunter2",
        "http://camera/video.cgi?psw=hun@ter2",
        "http://hunter2@camera/live",
        "https://hunter2:@camera/live",
        "rtsps://camera:7441/hunter2?enableSrtp",
        "rtsp://camera/live;hunter2",
        "http://camera/live#hunter2",
        "rtsp:/admin:hunter2@camera/stream",
        "rtsp//admin:hunter2@camera/stream",
        "rtsp:admin:hunter2@camera",
        "rtsp://admin:hunter2",
        "rtmp://camera/app/hunter2",
        "htp//admin:hunter2@camera/stream",
        "htp//camera/hunter2",
        "htp/admin:hun ter2@camera/stream",
        "rstp:/admin:hunter2@camera",
        "rtsp:\\\\admin:hunter2@camera",
        "rtsp: //admin:hunter2@camera",
        "rtmp//hunter2@camera",
        "admin:hunter2@10.0.0.2:554/live",
        "/home/me/admin:hunter2@camera",
        "camera/video.cgi?u=admin&p=hunter2",
        "door,\N{LEFT DOUBLE QUOTATION MARK}rtsp://admin:hun@ ter2@camera",
    ],
)
def test_passwords_are_starred_out(address):
    shown = one_line(f"cannot read {address} (refused)")
    assert "hun" not in shown and "ter2" not in shown
    assert shown.endswith(" (refused)") and redact(shown) == shown


def test_no_secret_shows_wherever_it_stands():
    draws = random.Random(0)
    forms = ["rtsp://admin:{}@cam/a", "http://{}@cam", "https://cam/{}/a", "http://cam/a?x={}&y=1"]
    for form in forms * 300:
        secret = f"Q{''.join(draws.choices('QZ@/:?#&=;% .', k=draws.randint(0, 5)))}Z"
        if form != forms[1] or not set(secret) & set("/?#"):  # which would end the host
            assert not {"Q", "Z"} & set(without_secrets(form.format(secret))), form.format(secret)


@pytest.mark.parametrize(
    "name",
    ["rtsp:/admin:hunter2@camera/a", "admin:hunter2@camera/a", "htp//admin:hunter2@camera/a"],
)
def test_a_mistyped_address_is_not_shown_as_a_missing_file(name):
    with pytest.raises(UsageError, match="an address looks like") as raised:
        open_video(name)
    assert "hunter2" not in str(raised.value)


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
    for text in (
        "key=value a@b.mp4",
        "cams/door_12:30:00@2x.mp4: damaged at 00:01:30; see ann@work/report.csv",
        "C:\\Users\\ann@work\\a.mp4 and 'd:/ann@work/a.mp4'",
        "see http://camera/live\nformat = 1\nby ann@work",
        "http://[::1]:8080/live/ch01.m3u8",
        "at rtsp://a.b/stream1; so",
    ):
        assert redact(text) == text
