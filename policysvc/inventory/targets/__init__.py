"""Where each provider configuration points: its account and its region."""
