"""The front end for Antares' programs: from the text of COMPUTE_V1 to a `Program`. Start at `translate.py`."""
