from broadcasts.registry import Feature

FEATURE = Feature()
