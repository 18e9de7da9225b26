token = "fake-token-from-a-variable"
