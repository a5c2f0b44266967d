"""Does a model forget geometry?"""

from pgot_pyg.analysis.probe.decoders import Probe, probe

__all__ = ["Probe", "probe"]
