"""The event store, the recorder, retention and export."""
