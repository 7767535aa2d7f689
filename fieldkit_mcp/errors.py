class Refusal(Exception):
    """A request that can't be met. Its text names the cause, and is shown to the caller as it is."""
