"""What every tool's result has."""

from pydantic import BaseModel


class Result(BaseModel):
    # A small model repeats a sentence whole, but drops one of two bare numbers.
    summary: str
    # While this is false, the other fields are empty.
    finished: bool = True


def gigabytes(size: float) -> float:
    return round(size / 1e9, 1) if abs(size) >= 1e10 else float(f"{size / 1e9:.3g}")
