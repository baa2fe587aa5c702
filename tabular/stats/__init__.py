"""Statistics on the prediction table. Every interval and test resamples patients."""
