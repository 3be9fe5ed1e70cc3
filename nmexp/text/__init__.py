"""The text layer, which stands between a user's line and any model.

A model is trained on single, clean sentences. The layer cuts a line into such sentences
(`parsing`, `sentences`), takes out what must not be translated (`units`, `slots`), and puts it
back where it belongs in the translation (`restoring`). `layer` joins these steps.
"""
