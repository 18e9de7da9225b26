customers = ["hunter2-osprey", "hunter2-kestrel"]
region    = "us-east-2"
