"""One module per command. Each defines a click command named `command`."""
