import click

from fightcam.detection.verifier.weights import fetch, network_folder


@click.command()
def command() -> None:
    """Download the video network from huggingface.co and convert it, unless that has been done.

    It needs 1 GB of disk for a moment, and leaves 130 MB. An interrupted download goes on where it stopped.
    """
    fetch()
    click.echo(f"The video network is ready in {network_folder()}")
