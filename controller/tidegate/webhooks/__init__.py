"""AdmissionReview in, patch or refusal out."""
