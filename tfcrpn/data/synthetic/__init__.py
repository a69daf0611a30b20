"""Pictures of made-up text with exact labels, drawn with the system's fonts."""

from tfcrpn.data.synthetic.source import SyntheticText
from tfcrpn.data.synthetic.writing import write_dataset

__all__ = ["SyntheticText", "write_dataset"]
