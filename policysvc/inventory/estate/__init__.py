"""Who holds a plan's keys beyond the plan."""
