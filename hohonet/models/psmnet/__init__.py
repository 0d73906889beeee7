"""The parts of PSMNet. `architectures/psmnet.py` puts them together."""
