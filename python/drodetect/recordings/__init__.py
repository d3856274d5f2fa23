"""Audio files, IQ files, recording folders and manifests."""
