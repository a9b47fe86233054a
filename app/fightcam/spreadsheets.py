"""CSV that is safe to open in a spreadsheet."""


def as_cell(value: object) -> object:
    """Quotes text that starts like a formula, which a spreadsheet would run."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
