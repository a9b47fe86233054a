"""Errors that a user can act on. The command line prints them as one line, without a traceback."""


class FightcamError(Exception):
    """Base of every error whose message is meant for the user."""


class VideoError(FightcamError):
    """A video file or stream cannot be read."""


class LoginRefused(VideoError):
    """A camera refused the password. Trying again soon can make it lock this computer out."""


class ModelError(FightcamError):
    """A model file is damaged, or is not for this job."""


class DataError(FightcamError):
    """Training or evaluation data cannot be used."""


class NetworkError(FightcamError):
    """The verifier's video network cannot be fetched."""


class OutputError(FightcamError):
    """A broker, a GPIO line or a disk cannot be used."""
