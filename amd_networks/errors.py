"""The error for a network that cannot be built as asked."""


class NetworkError(ValueError):
    """A problem with a user's choice of network or weights. The message says what to do."""
