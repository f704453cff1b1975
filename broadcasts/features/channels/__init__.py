"""Groups and channels as subscribers."""
