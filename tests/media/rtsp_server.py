"""Cameras on loopback: a moving ball, and an MP4 as H.264 with A-law sound.

It prints its port. Run it with Debian's Python, and give it the MP4.
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    "( videotestsrc is-live=true pattern=ball ! video/x-raw,format=I420,width=160,height=120,"
    "framerate=25/1 ! jpegenc ! rtpjpegpay name=pay0 )"
)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
server.get_mount_points().add_factory("/camera", factory)
h264 = GstRtspServer.RTSPMediaFactory()
h264.set_launch(
    f"( multifilesrc location={sys.argv[1]} stop-index=0 ! qtdemux ! rtph264pay name=pay0 pt=96 "
    "audiotestsrc is-live=true ! audio/x-raw,rate=8000,channels=1 ! "
    "alawenc ! rtppcmapay name=pay1 )"
)
server.get_mount_points().add_factory("/h264", h264)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
