"""Token features: templates, gazetteers and word clusters."""
