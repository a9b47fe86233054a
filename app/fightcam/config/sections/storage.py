"""The `storage` and `evidence` sections."""

from pathlib import Path

from pydantic import Field

from fightcam.config.fields import FilePath, Integer, Number, Section


class StorageConfig(Section):
    """The list of events, alerts that wait for the broker, and the effect of commands."""

    path: FilePath = Field(default=Path("/var/lib/fightcam"), description="The folder that holds them.")
    max_events: Integer = Field(
        default=10000,
        ge=10,
        le=100000,
        description="Beyond this many the oldest events go. Those marked as fights stay, and do not count.",
    )


class EvidenceConfig(Section):
    """A snapshot and a clip of each event."""

    enabled: bool = Field(default=False, description="Record them. Check what the law allows first.")
    path: FilePath | None = Field(
        default=None,
        description="Their folder, perhaps on a USB disk. By default, media under storage.path.",
        examples=["/mnt/usb/fightcam"],
    )
    pre_roll_s: Number = Field(
        default=5.0, ge=0, le=30, description="Seconds recorded before the fight began."
    )
    post_roll_s: Number = Field(
        default=5.0, ge=0, le=60, description="Seconds recorded after the fight has ended."
    )
    max_clip_s: Number = Field(
        default=120.0, ge=1, le=300, description="A clip stops this many seconds after its alert."
    )
    max_size_mb: Number = Field(
        default=2000.0, gt=0, description="Beyond this the oldest go, unless they are marked as fights."
    )
    max_age_days: Number = Field(
        default=30.0, gt=0, le=3650, description="Older ones go, unless they are marked."
    )
    min_free_mb: Number = Field(
        default=500.0, ge=0, description="Recording always leaves this much of the disk free."
    )
