"""What a clip is made of: a network camera's own packets, its main stream, or masked frames."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.frame import PictureType
from hypothesis import given
from hypothesis import strategies as st

from fightcam.clock import Clock
from fightcam.config.schema import Config
from fightcam.evidence.clips import GrowingClip, finish_clip
from fightcam.evidence.packets import Format, is_b_frame
from fightcam.evidence.pre_roll import PreRoll
from fightcam.evidence.recorder import Recorder
from fightcam.files import sha256_of
from fightcam.frames import Packet
from fightcam.health import Health
from fightcam.sources.file import read_video
from fightcam.video.writer import VideoWriter
from support.camera import Camera, Scene
from support.rtsp import RtspCamera
from support.waiting import free_port, wait_for

ON = {"enabled": True, "pre_roll_s": 1, "post_roll_s": 0.5, "min_free_mb": 5}
RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def record(camera):
    camera.watch(70)
    event_id = camera.fight().id
    store = camera.service.store
    return wait_for(lambda: (event := store.get(event_id)) and event.provenance.clip_sha256 and event)


def encoded(count, codec="libx264", size=(160, 120), from_s=0.0, **options):
    encoder, scene = av.CodecContext.create(codec, "w"), Scene()
    (encoder.width, encoder.height), encoder.pix_fmt, encoder.time_base = size, "yuv420p", Fraction(1, 20)
    encoder.options = {"g": "10", "x265-params": "log-level=0"} | (options or {"tune": "zerolatency"})
    pictures = [av.VideoFrame.from_ndarray(scene.draw(*size), "bgr24") for _ in range(count)]
    packets = [packet for picture in (*pictures, None) for packet in encoder.encode(picture)]
    name = {"libx264": "h264", "libx265": "hevc"}[codec]
    return [Packet(bytes(one), from_s + i / 20, one.is_keyframe, name) for i, one in enumerate(packets)]


@pytest.mark.parametrize(
    ("settings", "masks", "shape", "own_packets"),
    [
        ({}, [], (480, 800), True),
        ({}, [RIGHT_HALF], (480, 800), False),
        ({"rotation": 90}, [], (800, 480), False),
    ],
)
def test_a_clip_has_the_streams_rate_and_size(tmp_path, settings, masks, shape, own_packets):
    scene = Scene()

    def draw(width, height):
        return np.ascontiguousarray(np.rot90(scene.draw(*shape[::-1]), settings.get("rotation", 0) // 90))

    with RtspCamera(draw, size=(800, 480)) as server:
        sections = {"camera": {"source": f"rtsp://{server.address}"} | settings, "privacy": {"masks": masks}}
        with Camera(tmp_path, scene=scene, evidence=ON, **sections) as camera:
            event = record(camera)
    frames = list(read_video(event.clip))
    assert {frame.gray.shape for frame in frames} == {shape}
    assert np.median(np.diff([frame.time_s for frame in frames])) == pytest.approx(0.05, abs=0.015)
    assert event.provenance.own_packets == own_packets and event.provenance.clip_sha256 == sha256_of(
        event.clip
    )
    assert all((frame.bgr()[:, -100:].max() < 16) == bool(masks) for frame in frames)
    assert any(frame.gray[4, 4] > 128 for frame in frames)


@pytest.mark.parametrize(
    ("encoder", "rotation", "masks", "own_packets"),
    [
        ("works", 0, [], True),
        ("works", 180, [], True),
        ("works", 270, [], False),
        ("works", 0, [RIGHT_HALF], False),
        ("refuses", 0, [], False),
        ("hangs", 0, [], False),
        (None, 0, [], False),
    ],
)
def test_a_pi_records_with_its_encoder_or_else_without(
    tmp_path, pi_camera, encoder, rotation, masks, own_packets
):
    scene, shape = Scene(), (160, 120) if rotation % 180 else (120, 160)
    device = pi_camera(lambda *_: np.rot90(scene.draw(*shape[::-1]), rotation // 90), encoder=encoder)
    settings = {"source": "picamera", "width": 160, "height": 120, "fps": 30, "rotation": rotation}
    with Camera(tmp_path, scene=scene, camera=settings, evidence=ON, privacy={"masks": masks}) as camera:
        event = record(camera)
    frames = list(read_video(event.clip))
    assert event.provenance.own_packets == own_packets and {frame.gray.shape for frame in frames} == {shape}
    assert any(frame.gray[4, 4] > 128 for frame in frames)
    assert all((frame.bgr()[:, -40:].max() < 16) == bool(masks) for frame in frames)
    assert device.openings == 1 + (encoder == "hangs") and not (device.in_use or device.is_encoding)


def test_a_pis_encoder_runs_only_while_it_would_be_recorded(tmp_path, pi_camera):
    device = pi_camera(Scene().draw, encoder="works")
    with Camera(tmp_path, camera={"source": "picamera", "width": 160, "height": 120}) as camera:
        camera.watch(20)
        assert not device.is_encoding
        camera.edit(evidence=ON)
        wait_for(lambda: device.is_encoding)
        camera.service.camera().snooze(5)
        wait_for(lambda: not device.is_encoding)


def test_a_packet_from_before_arming_is_not_recorded_however_late_it_is_handed_over():
    recorder = Recorder(Config(evidence={"enabled": True}), Health(), Clock(), archive=None)
    recorder.set_paused(False)
    (key,) = encoded(1)
    recorder.add_packet(key, age_s=60)
    assert recorder.takes_frames
    recorder.add_packet(key)
    assert not recorder.takes_frames


def test_clips_come_from_the_main_stream_or_else_from_the_small_one(tmp_path):
    scene = Scene()
    with RtspCamera(scene.draw) as small, RtspCamera(scene.draw, size=(800, 600)) as main:
        settings = {"source": f"rtsp://{small.address}", "main_stream": f"rtsp://{main.address}"}
        with Camera(tmp_path, scene=scene, camera=settings) as camera:
            camera.watch(20)
            assert main.plays == 0
            camera.edit(evidence=ON)
            wait_for(lambda: main.plays)
            camera.watch(40)
            large = record(camera)
            camera.edit(camera=settings | {"main_stream": f"rtsp://me:secret@127.0.0.1:{free_port()}/main"})
            assert "secret" not in wait_for(lambda: camera.problems.get("main_stream"))
            stand_in = record(camera)
    assert large.provenance.own_packets and next(read_video(large.clip)).gray.shape == (600, 800)
    assert next(read_video(stand_in.clip)).gray.shape == (240, 320)


@pytest.mark.parametrize(
    ("codec", "options", "is_copy"),
    [("libx264", {}, True), ("libx265", {}, True), ("libx264", {"bf": "2"}, False)],
)
def test_packets_are_stored_as_they_came(tmp_path, codec, options, is_copy):
    clip, packets = GrowingClip(tmp_path / "a.part"), encoded(30, codec, **options)
    for packet in packets:
        clip.write(packet)
    clip.close()
    finish_clip(clip.path)
    content = (tmp_path / "a.mp4").read_bytes()
    assert clip.is_copy == is_copy == all(packet.data[-20:] in content for packet in packets)
    assert len(list(read_video(tmp_path / "a.mp4"))) >= (30 if is_copy else 28)


@pytest.mark.parametrize("copied", [1, 20])
@pytest.mark.parametrize(("size", "masks"), [((160, 120), [RIGHT_HALF]), ((320, 240), [])])
def test_a_copy_goes_on_under_a_new_mask_or_size(tmp_path, copied, size, masks):
    clip = GrowingClip(tmp_path / "a.part")
    for packet in encoded(copied):
        clip.write(packet)
    for packet in encoded(20, size=size, from_s=1):
        clip.write(packet, masks)
    clip.close()
    finish_clip(clip.path)
    frames = list(read_video(tmp_path / "a.mp4"))
    assert [path.name for path in tmp_path.iterdir()] == ["a.mp4"] and len(frames) >= copied + 19
    assert all((frame.bgr()[:, -60:].max() < 16) == bool(masks) for frame in frames)


@given(
    st.lists(st.tuples(st.booleans(), st.integers(1, 50)), max_size=80), st.integers(1, 600), st.floats(0, 80)
)
def test_a_pre_roll_fits_and_can_always_be_decoded(stream, max_bytes, needed_s):
    pre_roll = PreRoll()
    for index, (is_key, size) in enumerate(stream):
        pre_roll.add(Packet(bytes(size), index, is_key, "h264"))
    pre_roll.trim(needed_s, max_bytes)
    held = pre_roll.since(0)
    assert sum(len(packet.data) for packet in held) <= max_bytes
    times = {packet.time_s for packet in held}
    assert all(packet.is_key or packet.time_s - 1 in times for packet in held)


def finished(folder, packets):
    clip = GrowingClip(folder / "a.part")
    for packet in packets:
        clip.write(packet)
    clip.close()
    finish_clip(clip.path)
    return folder / "a.mp4"


@pytest.mark.parametrize("every", [1, 7])
@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_frames_that_are_padded_with_zeros_are_kept(tmp_path, codec, every):
    packets = [
        one._replace(data=one.data + bytes(5) * (i % every == 0)) for i, one in enumerate(encoded(30, codec))
    ]
    assert len(list(read_video(finished(tmp_path, packets)))) == 30


def test_h265_has_the_tag_that_apple_plays(tmp_path):
    with av.open(finished(tmp_path, encoded(5, "libx265"))) as clip:
        assert clip.streams.video[0].codec_context.codec_tag == "hvc1"


@pytest.mark.parametrize(
    "options", [{"bf": "0"}, {"bf": "3", "b_strategy": "0"}, {"bf": "1", "b_strategy": "0", "slices": "3"}]
)
def test_b_frames_are_known_by_their_slices(options):
    packets, decoder = encoded(30, **options), av.CodecContext.create("h264", "r")
    kinds = {}
    for index, packet in enumerate([*packets, None]):
        if raw := packet and av.Packet(packet.data):
            raw.pts = index
        kinds |= {picture.pts: picture.pict_type == PictureType.B for picture in decoder.decode(raw)}
    assert [is_b_frame(packet) for packet in packets] == [kinds[index] for index in range(30)]
    assert any(kinds.values()) == (options["bf"] != "0")


def test_b_frames_that_the_headers_do_not_announce_are_not_copied(tmp_path, monkeypatch):
    monkeypatch.setattr("fightcam.evidence.clips.copyable_format", lambda _: Format("h264", 160, 120))
    with av.open(finished(tmp_path, encoded(40, bf="2", b_strategy="0"))) as clip:
        times = [picture.pts for picture in clip.decode(video=0)]
    assert len(times) > 25 and times == sorted(times)


def test_what_a_killed_encode_left_goes_with_the_next_and_a_running_one_is_left_alone(tmp_path):
    (tmp_path / f".{'0' * 16}.mp4.tmp").write_bytes(b"half a video")
    with VideoWriter(tmp_path / "a.mp4") as first, VideoWriter(tmp_path / "b.mp4") as second:
        for writer in (first, second):
            writer.write(Scene().draw(), 0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mp4", "b.mp4"]
