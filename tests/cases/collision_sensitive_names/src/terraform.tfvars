codename = "hunter2-project-osprey"
