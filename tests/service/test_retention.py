from hypothesis import given
from hypothesis import strategies as st

from fightcam.config.sections.storage import EvidenceConfig
from fightcam.evidence.retention import StoredMedia, choose_to_delete

MB = 10**6
LABELS = st.sampled_from([None, "fight", "false_alarm"])


@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(0, 4), LABELS), min_size=1, max_size=12),
    st.integers(1, 60),
    st.integers(0, 60),
)
def test_retention_meets_its_limits_where_it_may_and_deletes_no_more(items, max_size_mb, free_mb):
    kept = [
        StoredMedia(str(index), mb * MB, days * 86400, label) for index, (mb, days, label) in enumerate(items)
    ]
    config = EvidenceConfig(enabled=True, max_size_mb=max_size_mb, max_age_days=3, min_free_mb=30)
    doomed = [kept[int(name)] for name in choose_to_delete(kept, config, free_mb * MB)]
    expired = {item for item in kept if item.age_s > 3 * 86400 and not item.label}
    spare = expired | {item for item in kept[:-1] if item.label != "fight"}

    def size_mb(some):
        return sum(item.size_bytes for item in some) / MB

    def enough(gone):
        fits = size_mb(kept) - size_mb(gone) <= max_size_mb or set(gone) == spare
        has_room = free_mb + size_mb(gone) >= 30 or free_mb + size_mb(spare) < 30
        return fits and has_room and expired <= set(gone)

    assert set(doomed) <= spare and enough(doomed) and not (doomed and enough(doomed[:-1]))
    if any(item.label for item in doomed):
        assert all(item.label or item in doomed for item in spare)


def test_room_for_the_next_clip_is_not_made_from_fights_or_the_newest():
    kept = [
        StoredMedia("a", 3 * MB, 0, "fight"),
        StoredMedia("b", 3 * MB, 0, "fight"),
        StoredMedia("c", 4 * MB, 0, None),
    ]
    assert choose_to_delete(kept, EvidenceConfig(enabled=True, min_free_mb=30), 41 * MB, 20 * MB) == []
