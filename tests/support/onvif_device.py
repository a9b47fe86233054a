"""A strict stand-in for an ONVIF device on loopback, after the Core and Media specifications.

Like real ones it calls itself 0.0.0.0, has a wrong clock, and takes only one kind of login.
"""

import base64
import hashlib
import http.server
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.request import parse_http_list, parse_keqv_list
from xml.etree import ElementTree

USER, SECRET = "viewer", "it's a <secret> ñ #1"
_SKEW = timedelta(days=-900)
_DEVICE, _MEDIA = "http://www.onvif.org/ver10/device/wsdl", "http://www.onvif.org/ver10/media/wsdl"
_ENVELOPE = (
    '<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" '
    'xmlns:tt="http://www.onvif.org/ver10/schema" '
    f'xmlns:tds="{_DEVICE}" xmlns:trt="{_MEDIA}" xmlns:ter="http://www.onvif.org/ver10/error">'
    "<s:Body>{}</s:Body></s:Envelope>"
)
_FAULT = (
    "<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>ter:{}</s:Value></s:Subcode></s:Code>"
    "<s:Reason><s:Text>No</s:Text></s:Reason></s:Fault>"
)


def _tags(**values):
    return "".join(f"<tt:{name}>{value}</tt:{name}>" for name, value in values.items())


def _profile(token, view, width, height, fps, encoding):
    common = {"Name": token, "UseCount": 1}
    source = _tags(**common, SourceToken=view) + '<tt:Bounds x="0" y="0" width="1" height="1"/>'
    rate = _tags(FrameRateLimit=fps, EncodingInterval=1, BitrateLimit=512)
    encoder = _tags(
        **common, Encoding=encoding, Resolution=_tags(Width=width, Height=height), Quality=3, RateControl=rate
    )
    return (
        f'<trt:Profiles token="{token}">{_tags(Name=token)}'
        f'<tt:VideoSourceConfiguration token="s">{source}</tt:VideoSourceConfiguration>'
        f'<tt:VideoEncoderConfiguration token="e">{encoder}</tt:VideoEncoderConfiguration></trt:Profiles>'
    )


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        envelope = ElementTree.fromstring(self.rfile.read(int(self.headers["Content-Length"])))
        (call,) = envelope.find("{http://www.w3.org/2003/05/soap-envelope}Body")
        service, operation = call.tag[1:].split("}")
        if {"/onvif/device_service": _DEVICE, "/its/media": _MEDIA}.get(self.path) != service:
            return self._reply(400, _FAULT.format("ActionNotSupported"))
        if operation != "GetSystemDateAndTime" and not self._is_logged_in(envelope):
            self.server.refusals += self.server.login != "http" or "Authorization" in self.headers
            return self._reply(401 if self.server.login == "http" else 400, _FAULT.format("NotAuthorized"))
        prefix = "tds" if service == _DEVICE else "trt"
        answer = getattr(self, operation)(call)
        return self._reply(200, f"<{prefix}:{operation}Response>{answer}</{prefix}:{operation}Response>")

    def GetSystemDateAndTime(self, _):
        now = datetime.now(UTC) + _SKEW
        time = _tags(Hour=now.hour, Minute=now.minute, Second=now.second)
        utc = _tags(Time=time, Date=_tags(Year=now.year, Month=now.month, Day=now.day))
        fields = _tags(DateTimeType="Manual", DaylightSavings="false", UTCDateTime=utc)
        return f"<tds:SystemDateAndTime>{fields}</tds:SystemDateAndTime>"

    def GetCapabilities(self, _):
        media = _tags(XAddr="http://0.0.0.0/its/media", StreamingCapabilities=_tags(RTP_RTSP_TCP="true"))
        return f"<tds:Capabilities>{_tags(Media=media)}</tds:Capabilities>"

    def GetProfiles(self, _):
        return "".join(_profile(token, *facts) for token, facts in self.server.profiles.items())

    def GetStreamUri(self, call):
        assert call.findtext("{*}StreamSetup/{*}Transport/{*}Protocol") == "RTSP"
        address = f"rtsp://0.0.0.0:{self.server.rtsp_port}/{call.findtext('{*}ProfileToken')}"
        fields = _tags(Uri=address, InvalidAfterConnect="false", InvalidAfterReboot="false", Timeout="PT0S")
        return f"<trt:MediaUri>{fields}</trt:MediaUri>"

    def _is_logged_in(self, envelope):
        if self.server.login == "http":
            given = parse_keqv_list(parse_http_list(self.headers.get("Authorization", "Digest ")[7:]))
            first, second = _md5(USER, "camera", SECRET), _md5("POST", self.path)
            return given.get("response") == _md5(
                first, "once", given.get("nc"), given.get("cnonce"), "auth", second
            )
        user, password, nonce, created = (
            envelope.findtext(f".//{{*}}UsernameToken/{{*}}{name}")
            for name in ("Username", "Password", "Nonce", "Created")
        )
        if self.server.login == "plain" or not created:
            return (self.server.login, user, password) == ("plain", USER, SECRET)
        digest = hashlib.sha1(base64.b64decode(nonce) + created.encode() + SECRET.encode()).digest()
        is_fresh = abs(datetime.fromisoformat(created) - datetime.now(UTC) - _SKEW) < timedelta(seconds=30)
        return is_fresh and (user, password) == (USER, base64.b64encode(digest).decode())

    def _reply(self, status, body):
        content = _ENVELOPE.format(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/soap+xml; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        if status == 401:
            self.send_header("WWW-Authenticate", 'Digest realm="camera", nonce="once", qop="auth"')
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def _md5(*parts):
    return hashlib.md5(":".join(map(str, parts)).encode()).hexdigest()


@contextmanager
def onvif_device(rtsp_port, login="hashed"):
    """A recorder with two views. `login` is hashed, plain or http. Its `host` is where it listens."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.host, server.rtsp_port = f"127.0.0.1:{server.server_port}", rtsp_port
        server.login, server.refusals = login, 0
        server.profiles = {
            "main": ("first", 2560, 1440, 25, "H264"),
            "sub": ("first", 640, 360, 15, "H264"),
            "tiny": ("first", 176, 144, 15, "H264"),
            "only": ("second", 1280, 720, 20, "H264"),
        }
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
