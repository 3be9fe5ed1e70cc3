"""Machine-translation experiments as INI files."""
