"""The processes behind `policysvc serve`."""
