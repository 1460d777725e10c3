"""Other tools' files to the model, and back."""
