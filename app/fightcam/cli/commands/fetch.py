import click

from fightcam.detection.verifier.embedder import DEFAULT_NETWORK, make_embedder, network_names


@click.command()
@click.option("--network", type=click.Choice(network_names()), default=DEFAULT_NETWORK, hidden=True)
def command(network: str) -> None:
    """Download the video network from huggingface.co and convert it, unless that has been done.

    It needs 1 GB of disk for a moment, and leaves 130 MB. An interrupted download goes on where it stopped.
    """
    click.echo(f"The video network is ready in {make_embedder(network).fetch()}")
