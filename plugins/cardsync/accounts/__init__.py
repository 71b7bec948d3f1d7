"""An account at work, and the vendor-side account that its state belongs to."""
