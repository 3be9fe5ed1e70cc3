"""From an INI file to objects, a run directory, and scores."""
